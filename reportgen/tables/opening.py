"""Finds the table in a file by its content, whatever the extension says."""

from collections.abc import Callable
from pathlib import Path

from reportgen.errors import InputError
from reportgen.tables.files import ZIP_SIGNATURE, InputFile, gunzipped, on_disk, zip_members
from reportgen.tables.table import IsHeader, Table

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an .xls workbook or one with a password",
    b"%PDF": "a PDF",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUM": "a NumPy file",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
    b"MATLAB ": "a MATLAB file",
    b"SQLite format": "an SQLite database",
    b"BZh": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    **dict.fromkeys((b"RDX", b"X\n\0"), "a file of R's own"),
    **dict.fromkeys((b'{"', b"[{", b"{\n", b"[\n", b"{\r", b"[\r"), "JSON"),
    **dict.fromkeys((b"<?xml", b"<!DOCTYPE", b"<html", b"<table"), "HTML or XML"),
    b"ARRO": "an Arrow file",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
}
_FORMATS = "Save it as CSV, xlsx or Parquet."


def open_table[T](
    path: Path | str, understand: Callable[[Table], T], is_header: IsHeader | None = None
) -> tuple[InputFile, T]:
    """Apply `understand` to the file's table. `FILE#NAME` picks a workbook's sheet or a zip's member."""
    container, mark, part = str(path).rpartition("#")
    if mark and not Path(path).exists() and Path(container).is_file():
        return table_in(on_disk(Path(container)), understand, part, is_header)
    return table_in(on_disk(Path(path)), understand, None, is_header)


def table_in[T](
    file: InputFile, understand: Callable[[Table], T], part: str | None = None, is_header: IsHeader | None = None
) -> tuple[InputFile, T]:
    if file.read(2) == b"\x1f\x8b":
        return file, understand(_single_table(gunzipped(file), is_header))
    if file.read(4) != ZIP_SIGNATURE:
        if part:
            raise InputError(f"{file.name} is neither a workbook nor a zip, so it has no part {part!r}.")
        return file, understand(_single_table(file, is_header))
    members = zip_members(file)
    if "xl/workbook.xml" in members:
        from reportgen.tables.workbook import read_sheets

        return file, _only_sheet(file, read_sheets(file, part), understand)
    if "mimetype" in members or "[Content_Types].xml" in members:
        raise InputError(f"{file.name} is an office document of a kind that cannot be read. {_FORMATS}")
    chosen = [member for path, member in members.items() if not part or part in (path, member.name)]
    if len(chosen) != 1:
        raise InputError(
            f"{file.name} holds {len(members)} files ({', '.join(map(repr, list(members)[:5]))}); "
            f"name one as {file.name}#NAME."
        )
    return chosen[0], understand(_single_table(chosen[0], is_header))


def _single_table(file: InputFile, is_header: IsHeader | None) -> Table:
    start = file.read(4096)
    if start.startswith(b"PAR1"):
        from reportgen.tables.frames import parquet_table

        return parquet_table(file)
    if start.startswith(ZIP_SIGNATURE):
        raise InputError(f"{file.name} is packed twice. Unpack it first.")
    if kind := next((kind for signature, kind in _OTHER_FORMATS.items() if start.startswith(signature)), None):
        raise InputError(f"{file.name} is {kind}, which cannot be read. {_FORMATS}")
    from reportgen.tables.text import text_table

    return text_table(file, is_header)


def _only_sheet[T](file: InputFile, sheets: dict[str, Table], understand: Callable[[Table], T]) -> T:
    """What the one sheet that makes sense says. Two that do are never chosen between."""
    understood, errors = {}, []
    for name, table in sorted(sheets.items(), key=lambda item: -item[1].most_rows):
        try:
            understood[name] = understand(table)
        except InputError as error:
            errors.append(error)
    if len(understood) > 1:
        raise InputError(
            f"{file.name} has several sheets that could be meant ({', '.join(map(repr, understood))}); "
            f"name one as {file.name}#{next(iter(understood))}."
        )
    if not understood:
        raise errors[0] if errors else InputError(f"{file.name} has no visible sheet.")
    return understood.popitem()[1]
