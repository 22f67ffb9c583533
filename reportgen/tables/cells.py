"""One cell as text or as a number, however it was typed."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import date, time, timedelta
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from reportgen.arrays import Floats

Cell = str | int | float | bool | date | time | timedelta

NOT_A_NUMBER = math.inf  # free for this use, because an infinite reading counts as an empty cell

_NO_VALUE = re.compile(
    r"|[-–—.?*]+|(n[./]?[adv]|k\.? ?a|s/d)\.?|-?nan|nat|no data|unknown|\\n|#.*|[-+]?(inf|infinity|∞)|-?1\.#.*"
    r"|[<(\[]?(na|null|nil|none|missing|blank|empty|undefined)[>)\]]?",
    re.IGNORECASE,
)
_LARGEST = 1e30  # instruments write 9.9e37 for "out of range", and the networks work in single precision
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": " ", "'": " "})
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.([0-9]{1,2}|[0-9]{4,}))?")  # most cells; three decimals could be thousands
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[ {group}][0-9]{{3}})+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"(?:[eE][-+]?[0-9]+)?"
    )
    for mark, group in (".,", ",.")
}


def text_of(cell: Cell) -> str:
    if isinstance(cell, str):
        text = cell.strip(" \t\r\n\xa0\ufeff\u200b\x1a\0")
        return (
            text[2:-1] if text.startswith('="') and text.endswith('"') else text
        )  # how CSV files keep "007" from Excel
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(int(cell)) if cell.is_integer() else str(cell)
    return str(cell).removesuffix(" 00:00:00")


def plain_text(cell: Cell) -> str:
    """The same for texts that look the same: one kind of space, no invisible marks, accents composed."""
    text = text_of(cell)
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFC", text) if unicodedata.category(c) != "Cf")
    return " ".join(text.split())


def shown(cell: Cell) -> str:
    """A cell for a message: quoted, on one line and short."""
    text = text_of(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(items: list[int] | list[str], most: int = 5) -> str:
    return ", ".join(map(str, items[:most])) + (" and more" if len(items) > most else "")


def words(header: str) -> tuple[str, ...]:
    """Runs of letters and runs of digits, without case, accents or leading zeros."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header[:200].replace("º", "°"))
    plain = "".join(c for c in unicodedata.normalize("NFKD", spaced).casefold() if not unicodedata.combining(c))
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"[0-9]+|[^\W\d_]+", plain))


def key(header: str) -> str:
    """The same for "Sensor_02" and "sensor2", but not for "sensor2.1" and "sensor21"."""
    return joined(words(header))


def joined(parts: Sequence[str]) -> str:
    return re.sub(r"(?<![0-9]) | (?![0-9])", "", " ".join(parts))


def is_empty(cell: Cell) -> bool:
    return _NO_VALUE.fullmatch(text_of(cell)) is not None


def is_number(cell: Cell) -> bool:
    return bool(_readings(cell)) if isinstance(cell, str) else type(cell) in (int, float) and cell == cell


def number_of(cell: Cell, decimal_mark: str | None) -> float:
    """NaN for an empty cell, NOT_A_NUMBER for any other that holds none.

    The decimal mark only settles cells such as "1,589", which can be read both ways.
    """
    if isinstance(cell, str):
        readings = _readings(cell)
        if len(set(readings.values())) == 1:
            _, value = readings.popitem()
        elif readings and decimal_mark:
            value = readings[decimal_mark]
        else:
            return math.nan if is_empty(cell) else NOT_A_NUMBER
    elif isinstance(cell, int | float) and not isinstance(cell, bool):
        value = cell
    else:
        return NOT_A_NUMBER
    return float(value) if abs(value) < _LARGEST else math.nan


def why_no_number(cell: Cell) -> str:
    if isinstance(cell, str) and len(_readings(cell)) == 1:
        return f"{shown(cell)} has another decimal mark than the rows above. Save all the rows in one way."
    if is_number(cell):
        return f"{shown(cell)} could have a decimal mark or a thousands separator. Save the file without separators."
    return f"{shown(cell)} is not a number."


def decimal_mark_of(cells: Iterable[Cell]) -> str | None:
    """The mark of most of the cells that can be read one way only; None when there is no such cell."""
    votes = Counter(next(iter(r)) for cell in cells if isinstance(cell, str) and len(r := _readings(cell)) == 1)
    return votes.most_common(1)[0][0] if votes else None


def engine_id(cell: Cell, decimal_mark: str | None) -> str:
    """Ids are text, so "007", "1e3" and "NA" stay; only the "7.0" that a program makes of 7 is undone."""
    text = plain_text(cell)
    if "." not in text and "," not in text:
        return text
    mark = re.escape(decimal_mark or ".")
    if whole := re.fullmatch(rf"([0-9]+)(?:{mark}0+|\.00?)", text):
        return whole[1]
    if re.fullmatch(rf"[0-9]{mark}[0-9]+[eE]\+[0-9]{{2}}", text):
        return text_of(float(text.replace(",", ".")))
    return text


def loose_id(engine: str) -> str:
    """The same for ids that a person would take for one: spreadsheets drop the zeros of "007"."""
    return engine.casefold().lstrip("0")


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that it fits."""
    if _PLAIN_NUMBER.fullmatch(cell):
        return {".": float(cell)} if "." in cell else dict.fromkeys(".,", float(cell))
    text = text_of(cell).translate(_TYPOGRAPHY).strip()
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    return {
        mark: float(text.replace(" ", "").replace(group, "").replace(",", "."))
        for mark, group in (".,", ",.")
        if _NUMBER[mark].fullmatch(text)
    }


class Converter(dict[Cell, Any]):
    """Converts a column block by block, each different cell once: readings, ids and dates repeat a great deal."""

    def __init__(self, convert: Callable[[Cell], Any], dtype: DTypeLike) -> None:
        self._convert, self._dtype = convert, dtype

    def __missing__(self, cell: Cell) -> Any:
        self[cell] = value = self._convert(cell)
        return value

    def __call__(self, cells: Floats | Sequence[Cell]) -> NDArray[Any]:
        if len(self) > 50_000:
            self.clear()
        return np.fromiter(map(self.__getitem__, cells), self._dtype, len(cells))


class Numbers(Converter):
    def __init__(self, decimal_mark: str | None) -> None:
        super().__init__(self._number, np.float64)
        self._mark = decimal_mark
        self._uses: set[str] = set()  # of the other mark

    def _number(self, cell: Cell) -> float:
        """Where "23,42" stands among decimal points, "23,419" cannot be taken for thousands."""
        if self._mark and isinstance(cell, str) and ("," if self._mark == "." else ".") in cell:
            readings = _readings(cell)
            if use := "thousands" if len(readings) == 2 else "decimal" if readings.keys() - {self._mark} else None:
                self._uses.add(use)
                if len(self._uses) == 2:
                    return NOT_A_NUMBER
        return number_of(cell, self._mark)

    def __call__(self, cells: Floats | Sequence[Cell]) -> Floats:
        if isinstance(cells, np.ndarray):
            return np.where(np.abs(cells) < _LARGEST, cells, np.nan)
        return super().__call__(cells)


class Labels(Converter):
    """Numbers a column's different texts in order of appearance; 0 is the empty one."""

    def __init__(self, label: Callable[[Cell], str]) -> None:
        self.codes = {"": 0}
        super().__init__(lambda cell: self.codes.setdefault(label(cell), len(self.codes)), np.int64)
