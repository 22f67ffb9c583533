"""NASA's twelve files, in a folder or a zip."""

import io
import re
from collections.abc import Iterable
from pathlib import Path

from reportgen.errors import InputError
from reportgen.tables import limits
from reportgen.tables.files import ZIP_SIGNATURE, InputFile, on_disk, plain_errors, zip_members

_NAME = re.compile(r"(train|test|rul)_(fd00[1-4])\.txt", re.IGNORECASE)
_MOST_INNER_ZIPS = 5

NasaFiles = dict[tuple[str, str], InputFile]  # by ("train" | "test" | "rul", "FD001")


def nasa_files(path: Path) -> NasaFiles:
    """Those in the folder or one below it, or anywhere in the zip or a zip inside it. Empty for any other path."""
    with plain_errors(str(path)):
        if path.is_dir():
            return _named(on_disk(found) for found in _in_folder(path))
        if path.is_file() and (file := on_disk(path)).read(4) == ZIP_SIGNATURE:
            return nasa_files_in_zip(file)
    return {}


def nasa_files_in_zip(archive: InputFile) -> NasaFiles:
    members = zip_members(archive).values()
    if found := _named(members):
        return found
    for member in [member for member in members if member.name.lower().endswith(".zip")][:_MOST_INNER_ZIPS]:
        # Held in memory, because a packed stream can only go back by unpacking again from its start.
        limits.require_within(member.size, limits.INNER_ZIP_BYTES, "bytes in a zip inside a zip", member.name)
        if found := _named(zip_members(_in_memory(member)).values()):
            return found
    return {}


def choose_subset(path: Path, files: NasaFiles, subset: str | None) -> str:
    present = sorted({name for _, name in files})
    if subset is None and len(present) > 1:
        raise InputError(f"{path} holds NASA's subsets {', '.join(present)}. Choose one with --subset.")
    if subset is not None and subset.upper() not in present:
        raise InputError(f"{path} has no subset {subset!r}, only {', '.join(present)}.")
    return subset.upper() if subset else present[0]


def _in_folder(folder: Path) -> list[Path]:
    for pattern in ("*_[Ff][Dd]00?.*", "*/*_[Ff][Dd]00?.*"):
        if found := sorted(path for path in folder.glob(pattern) if _NAME.fullmatch(path.name)):
            return found
    return []


def _named(files: Iterable[InputFile]) -> NasaFiles:
    found: NasaFiles = {}
    for file in files:
        if name := _NAME.fullmatch(file.name):
            other = found.setdefault((name[1].lower(), name[2].upper()), file)
            if other is not file and other.size != file.size:
                raise InputError(f"There are two different files called {file.name}. Give the folder of the one meant.")
    return found


def _in_memory(file: InputFile) -> InputFile:
    content = file.read()
    return InputFile(file.name, lambda: io.BytesIO(content), len(content))
