"""CSV files in which users' text stays text, also in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# An apostrophe goes before whatever a spreadsheet would run, and before an apostrophe so that it can be undone.
_NEEDS_GUARD = re.compile(r"[=+\-@\t\r\n']|\s+[=+\-@]")
_TEXT_COLUMNS = ("engine", "feature", "leading_feature", "suspect_feature", "clearing_features", "folder")


def guard(text: str) -> str:
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def csv_lines(rows: Iterable[Sequence[object]]) -> bytes:
    """Rows without a header, so that parts made apart can be joined. Text must have been through `guard`."""
    lines: list[str] = []
    # With `lineterminator="\n"`, Python before 3.13 leaves a carriage return in a cell unquoted.
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return "".join(f"{line[:-2]}\n" for line in lines).encode()


def read_table(path: Path) -> "pd.DataFrame":
    import pandas as pd

    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(_TEXT_COLUMNS, str),
        keep_default_na=False,
        na_values=[""],
    )
    for column in table.columns.intersection(list(_TEXT_COLUMNS)):
        table[column] = table[column].str.removeprefix("'")
    return table
