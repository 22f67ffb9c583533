"""Reading a stranger's zip within limits. Members are streamed; their names never choose where anything is written."""

import hashlib
import io
import stat
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reportgen.errors import InputError
from reportgen.evidence.bag import PAYLOAD, is_plain_path

MAX_FILES = 400_000
MAX_UNPACKED_BYTES = 50 * 10**9
MAX_EXPANSION = 50  # times the zip's own size, for a package that unpacks to more than SMALL_PACKAGE_BYTES
SMALL_PACKAGE_BYTES = 250 * 10**6
MAX_LISTING_BYTES = 64 * 10**6  # the zip's directory, a manifest, the signature or run.json

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError, RuntimeError)


class UnreadableArchiveError(Exception):
    """The zip is damaged or past a limit, so nothing in it can be checked."""


class _BoundedFile(io.BufferedReader):
    """zipfile reads its whole directory in one call, before the members can be counted."""

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > MAX_LISTING_BYTES:
            raise UnreadableArchiveError(f"its directory passes the limit of {MAX_LISTING_BYTES // 10**6} MB")
        return super().read(size)


class Archive:
    """The ordinary files of a bag, by their path in it."""

    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        self._archive = archive
        self._members: dict[str, zipfile.ZipInfo] = {}
        self.refused: dict[str, str] = {}  # member name → why it is never read
        members = archive.infolist()
        if len(members) > MAX_FILES:
            raise UnreadableArchiveError(f"it has {len(members):,} members; the limit is {MAX_FILES:,}")
        unpacked = sum(member.file_size for member in members)
        limit = min(MAX_UNPACKED_BYTES, max(SMALL_PACKAGE_BYTES, MAX_EXPANSION * size))
        if unpacked > limit:
            raise UnreadableArchiveError(
                f"it would unpack to {unpacked // 10**6:,} MB, most of all "
                f"{max(members, key=lambda member: member.file_size).filename}; "
                f"the limit for a zip of its size is {limit // 10**6:,} MB"
            )
        root = _root([member.filename for member in members])
        for member in members:
            self._admit(member, root)

    def _admit(self, member: zipfile.ZipInfo, root: str) -> None:
        name = member.orig_filename
        path = name.removeprefix(root)
        if not is_plain_path(name.removesuffix("/")):
            self.refused[name] = "has a name that could lead outside the package"
        elif stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            self.refused[path] = "is a link or another special file"
        elif member.is_dir() and not member.file_size:
            return
        elif not name.startswith(root):
            self.refused[name] = "was added outside the bag's folder"
        elif path in self._members:
            self.refused[path] = "is in the zip more than once"
        elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            self.refused[path] = "is compressed by a method whose output cannot be bounded"
        else:
            self._members[path] = member

    @property
    def paths(self) -> list[str]:
        return list(self._members)

    def chunks(self, path: str, size: int | None = None) -> Iterator[bytes]:
        """A file's content, or its first `size` bytes."""
        member = self._members[path]
        left = member.file_size if size is None else size
        try:
            with self._archive.open(member) as file:
                while left > 0 and (chunk := file.read(min(left, 1 << 20))):
                    left -= len(chunk)
                    yield chunk
        except _DAMAGE as error:
            raise UnreadableArchiveError(f"{path} is damaged") from error

    def digest(self, path: str, size: int | None = None) -> str | None:
        """None for a file that the zip cannot give back."""
        digest = hashlib.sha256()
        try:
            for chunk in self.chunks(path, size):
                digest.update(chunk)
        except UnreadableArchiveError:
            return None
        return digest.hexdigest()

    def listing(self, path: str) -> bytes:
        """A file that describes the others. It is empty if missing or damaged, which the comparison of hashes names."""
        if path not in self._members:
            return b""
        if self._members[path].file_size > MAX_LISTING_BYTES:
            raise UnreadableArchiveError(f"{path} passes the limit of {MAX_LISTING_BYTES // 10**6} MB")
        try:
            return b"".join(self.chunks(path))
        except UnreadableArchiveError:
            return b""


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    try:
        file = _BoundedFile(io.FileIO(path))
    except OSError as error:
        raise InputError(f"Cannot read the package {path}: {error.strerror}.") from None
    with file:
        looks_like_zip = file.read(2) == b"PK"
        try:
            archive = zipfile.ZipFile(file)
        except _DAMAGE as error:
            if not looks_like_zip:
                raise InputError(f"{path} is not a zip file.") from None
            raise UnreadableArchiveError("the zip is damaged or cut short") from error
        yield Archive(archive, path.stat().st_size)


def _root(names: list[str]) -> str:
    """The bag's folder: where most payload files are. It is empty when someone zipped the bag from inside."""
    roots = Counter(name[:start] for name in names if (start := f"/{name}".find(f"/{PAYLOAD}")) >= 0)
    return roots.most_common(1)[0][0] if roots else ""
