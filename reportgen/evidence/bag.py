"""Writing a package: one zip that holds one BagIt 1.0 bag (RFC 8493)."""

import hashlib
import re
import stat
import zipfile
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from reportgen import __version__
from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.signing.keys import SigningKey

FORMAT_VERSION = 2
DECLARATION = "bagit.txt"
INFO = "bag-info.txt"
NOTE = "README.txt"
MANIFEST = "manifest-sha256.txt"
TAG_MANIFEST = "tagmanifest-sha256.txt"
SIGNATURE = "signature.p7s"
PAYLOAD = "data/"
DOSSIER = "data/dossier.pdf"
FIGURES = "data/dossier.json"
UNSIGNED_SIZES = "data/unsigned-sizes.json"
RUN = "data/run/"
VERSION_LABEL = "Reportgen-Package-Version"
SIGNER_LABEL = "Signed-By"

_ALREADY_COMPRESSED = (".pdf", ".npz", ".parquet", ".zip", ".xlsx", ".gz")
_MANIFEST_LINE = re.compile(r"^([0-9a-f]{64})[ \t]+([^\r\n]+)", re.MULTILINE)


class BagWriter:
    def __init__(self, archive: zipfile.ZipFile, folder: str, created: datetime) -> None:
        self._archive = archive
        self._folder = folder
        self._created = created
        self._payload: dict[str, str] = {}
        self._payload_bytes = 0

    def add(self, path: str, content: bytes) -> None:
        """Add a file under `data/`."""
        if not is_plain_path(path):
            raise InputError(f"{path!r} cannot be packaged: standard tools would misread its name.")
        self._payload[path] = self._write(path, content)
        self._payload_bytes += len(content)

    def finish(self, run_id: str, organisation: str | None, note: str, key: SigningKey | None) -> None:
        info = {
            "Source-Organization": organisation,
            "External-Identifier": run_id,
            "Bagging-Date": f"{self._created:%Y-%m-%d}",
            "Bag-Software-Agent": f"reportgen {__version__}",
            "Payload-Oxum": f"{self._payload_bytes}.{len(self._payload)}",
            VERSION_LABEL: str(FORMAT_VERSION),
            SIGNER_LABEL: key.name if key else None,
        }
        texts = {
            NOTE: note,
            DECLARATION: "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
            INFO: "".join(f"{label}: {' '.join(value.split())}\n" for label, value in info.items() if value),
            MANIFEST: format_manifest(self._payload),
        }
        tags = {path: self._write(path, text.encode()) for path, text in texts.items()}
        tag_manifest = format_manifest(tags).encode()
        tags[TAG_MANIFEST] = self._write(TAG_MANIFEST, tag_manifest)
        if key:
            from reportgen.signing.cms import make_seal

            self._write(SIGNATURE, make_seal(key, tag_manifest, self._payload | tags))
        self._archive.filelist.sort(key=lambda member: not member.filename.endswith(DOSSIER))  # made last, listed first

    def _write(self, path: str, content: bytes) -> str:
        earliest = (1980, 1, 1, 0, 0, 0)  # that a zip can hold
        member = zipfile.ZipInfo(f"{self._folder}/{path}", max(self._created.timetuple()[:6], earliest))
        member.external_attr = (stat.S_IFREG | 0o644) << 16
        method = zipfile.ZIP_STORED if path.endswith(_ALREADY_COMPRESSED) else zipfile.ZIP_DEFLATED
        self._archive.writestr(member, content, method, compresslevel=1)
        return hashlib.sha256(content).hexdigest()


def format_manifest(digests: Mapping[str, str]) -> str:
    """The form that both BagIt tools and `sha256sum -c` read."""
    return "".join(f"{digests[path]}  {path}\n" for path in sorted(digests))


def parse_manifest(text: str) -> dict[str, str]:
    return {path: digest for digest, path in _MANIFEST_LINE.findall(text)}


def is_plain_path(path: str) -> bool:
    """Whether it stays inside the folder it is unpacked into, on any system."""
    return not re.search(r"[\x00-\x1f\\]|(^|/)[A-Za-z]:", path) and not {"", ".", ".."} & set(path.split("/"))
