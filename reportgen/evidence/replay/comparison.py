"""What the parts of a replay share: reading a stranger's files, the tolerances, and the differences found."""

import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from reportgen import __version__
from reportgen.pipeline.results import Analysis
from reportgen.pipeline.stored import StoredRun
from reportgen.store.record import FORMAT_VERSION

SCORE_TOLERANCE = 1e-4  # relative; for a score near zero, a hundredth of this times the threshold
# Relative and absolute. A whole number of cycles can round either way on another processor.
_TOLERANCES = {"size": (1e-3, 1e-6)} | dict.fromkeys(
    ("cycles_left", "cycles_left_low", "cycles_left_high", "low", "high"), (0, 1)
)
_UNREADABLE = (OSError, ValueError, LookupError, EOFError, MemoryError, RecursionError, zipfile.BadZipFile, zlib.error)


class DifferenceError(Exception):
    """It completes a sentence that starts with the file's name."""


@dataclass(eq=False)
class Comparison:
    run: StoredRun
    analysis: Analysis
    differences: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # where this release's rules give something else

    @property
    def has_other_rules(self) -> bool:
        """Scores and explanations hold from release to release. What is concluded from them may change."""
        record = self.run.record
        return (record.format_version, record.versions.get("reportgen")) != (FORMAT_VERSION, __version__)

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """The block ends at the first difference, which is kept."""
        try:
            yield self.run.folder / name
        except DifferenceError as difference:
            self.differences.setdefault(name, str(difference))

    def close(self, stored: Any, replayed: Any) -> Any:
        """For scores."""
        floor = SCORE_TOLERANCE * self.run.detector.threshold / 100
        return np.isclose(
            np.asarray(stored, float), np.asarray(replayed, float), SCORE_TOLERANCE, floor, equal_nan=True
        )

    def require_same(self, stored: pd.DataFrame, expected: pd.DataFrame, columns: Iterable[str]) -> None:
        """Of tables of text with the same rows."""
        for column in columns:
            ours, theirs = expected[column].to_numpy(), stored[column].to_numpy()
            same = ours == theirs
            if column == "latest_score" or column in _TOLERANCES:
                first, second = (pd.to_numeric(pd.Series(each), errors="coerce") for each in (theirs, ours))
                near = (
                    np.isclose(first, second, *_TOLERANCES[column])
                    if column in _TOLERANCES
                    else self.close(first, second)
                )
                same |= near & first.notna().to_numpy()
            elif column == "due_date":  # it follows the low end
                same |= stored["cycles_left_low"].to_numpy() != expected["cycles_left_low"].to_numpy()
            for row in np.flatnonzero(~same):
                engine = expected["engine"].iloc[row]
                raise DifferenceError(f"gives engine {engine} the {column} {theirs[row]!r}, not {ours[row]!r}")


@contextmanager
def reading(*also: type[Exception]) -> Iterator[None]:
    """Only around a parser, so that a fault in our own comparison is never blamed on the file."""
    errors: tuple[type[Exception], ...] = _UNREADABLE + also
    try:
        yield
    except errors as error:
        raise DifferenceError(f"is missing or cannot be read ({type(error).__name__})") from error


def read_cells(source: Path | IO[bytes], texts: Collection[str] = (), numbers: Collection[str] = ()) -> pd.DataFrame:
    """A result file that has these columns. All but the `numbers` stay text, without the guard against spreadsheets."""
    with reading():
        table = pd.read_csv(source, dtype=str, keep_default_na=False, index_col=False).fillna("")
        numeric = {column: table[column].replace("", "nan").astype(float) for column in numbers}
    if lacking := set(texts).difference(table.columns):
        raise DifferenceError(f"has no column {min(lacking)}")
    for name in table.columns:
        table[name] = numeric[name] if name in numeric else table[name].str.removeprefix("'")
    return table
