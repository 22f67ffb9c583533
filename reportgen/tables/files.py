"""A user's file, on disk or packed, and the ways in which reading one can fail."""

import gzip
import hashlib
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, cast

from reportgen.errors import InputError
from reportgen.tables import limits
from reportgen.tables.source import Source

ZIP_SIGNATURE = b"PK\x03\x04"


@dataclass(frozen=True)
class InputFile:
    name: str  # without folders
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    size: int = 0  # once unpacked, where that is declared

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        limits.require_within(self.size, limits.BYTES, "bytes, unpacked", self.name)
        with plain_errors(self.name), self.opener() as stream:
            yield stream

    def read(self, count: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(count)

    def source(self) -> Source:
        with self.open() as stream:
            content = stream.read() if self.size <= limits.KEPT_BYTES else b""
            digest = hashlib.sha256(content)
            while piece := stream.read(1 << 20):
                digest.update(piece)
        return Source(self.name, digest.hexdigest(), content)


@contextmanager
def plain_errors(name: str) -> Iterator[None]:
    try:
        yield
    # zipfile raises RuntimeError for a password and its subclass NotImplementedError for an unknown compression.
    except (OSError, EOFError, RuntimeError, UnicodeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name} cannot be read: {cause_of(error)}.") from None


def cause_of(error: Exception) -> str:
    """A library's complaint, on one short line."""
    return " ".join(str(getattr(error, "strerror", None) or error).split())[:200].rstrip(".")


def on_disk(path: Path) -> InputFile:
    with plain_errors(str(path)):
        if not path.is_file():
            kind = "is a folder, not a file" if path.is_dir() else "is not a regular file"
            raise InputError(f"{path} {kind if path.exists() else 'does not exist'}.")
        name = path.name.encode(errors="replace").decode()
        return InputFile(name, lambda: path.open("rb"), path.stat().st_size)


def gunzipped(file: InputFile) -> InputFile:
    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        with file.opener() as packed, gzip.GzipFile(fileobj=packed) as stream:
            yield cast(IO[bytes], stream)

    return InputFile(file.name.removesuffix(".gz"), opener)


def zip_members(file: InputFile) -> dict[str, InputFile]:
    """By path within the zip, without the hidden files that macOS adds."""

    def member(info: zipfile.ZipInfo) -> InputFile:
        @contextmanager
        def opener() -> Iterator[IO[bytes]]:
            with file.opener() as packed, zipfile.ZipFile(packed) as archive, archive.open(info) as stream:
                yield stream

        name = PurePosixPath(info.filename.replace("\\", "/")).name
        return InputFile(name, opener, info.file_size)

    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        members = {info.filename: member(info) for info in archive.infolist() if not info.is_dir()}
    return {path: file for path, file in members.items() if not file.name.startswith(".")}
