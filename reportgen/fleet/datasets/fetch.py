"""Downloads NASA's C-MAPSS files and checks them against pinned sums."""

import hashlib
import http.client
import io
import tempfile
import tomllib
import urllib.request
from collections.abc import Mapping
from pathlib import Path

from reportgen.errors import InputError
from reportgen.fleet.reading.nasa import nasa_files_in_zip
from reportgen.progress import SILENT, Progress
from reportgen.resources import DATA
from reportgen.store.record import sha256_of_file
from reportgen.tables import limits
from reportgen.tables.files import InputFile

_PINNED = tomllib.loads((DATA / "cmapss.toml").read_text(encoding="utf-8"))
NASA_URL: str = _PINNED["url"]
NASA_SUMS: Mapping[str, str] = _PINNED["sha256"]

_TIMEOUT_SECONDS = 30
_LARGEST_FILE = 20_000_000  # bytes; NASA's largest has about half


def fetch(
    out: Path | str = "data/cmapss",
    url: str = NASA_URL,
    progress: Progress = SILENT,
    *,
    sums: Mapping[str, str] = NASA_SUMS,
) -> Path:
    """Put the files that `sums` names into the folder `out`. Nothing is written unless all of them match."""
    out = Path(out)
    try:
        present = {name: sha256_of_file(out / name) for name in sums if (out / name).exists()}
        if different := [name for name, digest in present.items() if digest != sums[name]]:
            raise InputError(f"{out / different[0]} differs from NASA's file. Move it away, or choose another folder.")
        if len(present) < len(sums):
            out.mkdir(parents=True, exist_ok=True)
            # Files appear under their names only when whole.
            with tempfile.TemporaryDirectory(dir=out, prefix=".fetch-") as staging:
                for name, content in _checked_files(url, out, sums, progress).items():
                    (Path(staging) / name).write_bytes(content)
                    (Path(staging) / name).replace(out / name)
    except OSError as error:
        raise InputError(f"NASA's files cannot be kept in {out}: {error.strerror}.") from None
    progress.say(f"{out} holds NASA's {len(sums)} files, and their SHA-256 sums match.")
    return out


def _checked_files(url: str, out: Path, sums: Mapping[str, str], progress: Progress) -> dict[str, bytes]:
    try:
        archive = _download(url, progress)
        found = nasa_files_in_zip(InputFile("the download", lambda: io.BytesIO(archive)))
        files = {file.name.lower(): file for file in found.values()}
        if missing := [name for name in sums if name.lower() not in files]:
            raise InputError(f"the archive has no {missing[0]}.")
        contents = {name: files[name.lower()].read(_LARGEST_FILE) for name in sums}
        if wrong := [name for name in sums if hashlib.sha256(contents[name]).hexdigest() != sums[name]]:
            raise InputError(f"{wrong[0]} does not have its pinned SHA-256 sum.")
    except (InputError, OSError, ValueError, http.client.HTTPException) as error:
        cause = str(error if hasattr(error, "code") else getattr(error, "reason", error)).rstrip(".")
        raise InputError(
            f"NASA's files could not be fetched from {url}: {cause}.\n"
            f"By hand: download {NASA_URL} in a browser, unzip its .txt files into {out}, and fetch again to check."
        ) from None
    return contents


def _download(url: str, progress: Progress) -> bytes:
    content = bytearray()
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        size = int(response.headers.get("Content-Length") or 0)
        while piece := response.read(1 << 18):
            content += piece
            limits.require_within(max(size, len(content)), limits.INNER_ZIP_BYTES, "bytes", "the download")
            if size:
                progress.step("Downloading (kB)", len(content) // 1000, size // 1000)
    if len(content) < size:
        raise InputError(f"the connection closed after {len(content):,} of {size:,} bytes.")
    return bytes(content)
