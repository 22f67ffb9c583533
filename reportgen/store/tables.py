"""CSV files in which users' text stays text, also in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

# An apostrophe goes before whatever a spreadsheet would run, and before an apostrophe so that it can be undone.
_NEEDS_GUARD = re.compile(r"[=+\-@\t\r\n']|\s+[=+\-@]")
_TEXT_COLUMNS = (
    *("engine", "feature", "phase", "leading_feature", "suspect_feature", "clearing_features"),
    *("folder", "tail", "position"),
)


def guard(text: str) -> str:
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def unguard(text: str) -> str:
    """For a table that people also type into, where an apostrophe may be their own."""
    return text[1:] if text.startswith("'") and _NEEDS_GUARD.match(text, 1) else text


def csv_lines(rows: Iterable[Sequence[object]]) -> bytes:
    """Rows without a header, so that parts made apart can be joined. Text must have been through `guard`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def number_lines(label: str, *columns: NDArray[Any]) -> bytes:
    """Rows of a text and numbers, with nothing for NaN. One formatting call is several times faster than one a row."""
    row = "".join(",%.9g" if column.dtype.kind == "f" else ",%d" for column in columns).encode()
    cells = tuple(chain.from_iterable(zip(*(column.tolist() for column in columns), strict=True)))
    numbers = ((b"\0" + row + b"\n") * len(columns[0]) % cells).replace(b"nan", b"")
    return numbers.replace(b"\0", csv_lines([[guard(label)]])[:-1])


def read_table(path: Path) -> pd.DataFrame:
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
