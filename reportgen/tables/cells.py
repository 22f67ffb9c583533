"""One cell as text or as a number, however it was typed."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

NOT_A_NUMBER = math.inf  # free for this use, because an infinite reading counts as an empty cell

_NO_VALUE = re.compile(
    r"|[-–—.?*]+|(n[./]?[adv]|k\.? ?a|s/d)\.?|-?nan|nat|no data|unknown|\\n|#.*|[-+]?(inf|infinity|∞)|-?1\.#.*"
    r"|[<(\[]?(na|null|nil|none|missing|blank|empty|undefined)[>)\]]?",
    re.IGNORECASE,
)
LARGEST = 1e30  # instruments write 9.9e37 for "out of range", and the networks work in single precision
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": " ", "'": " "})
_TYPOGRAPHY |= {code: chr(code - 0xFEE0) for code in range(0xFF0B, 0xFF1A)}  # full-width digits and signs
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.([0-9]{1,2}|[0-9]{4,}))?")  # most cells; three decimals could be thousands
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[ {group}][0-9]{{3}})+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"(?:[eE][-+]?[0-9]+)?"
    )
    for mark, group in (".,", ",.")
}


def text_of(cell: str | None) -> str:
    text = (cell or "").strip(" \t\r\n\xa0\ufeff\u200b\x1a\0")
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text  # how CSV files keep "007" from Excel


def plain_text(cell: str) -> str:
    """The same for texts that look the same: one kind of space, no invisible marks, accents composed."""
    text = " ".join(text_of(cell).split())
    if text.isascii() and text.isprintable():
        return text
    text = unicodedata.normalize("NFC", re.sub(r"\x1b\[[0-9;]*m", "", text))
    return " ".join("".join(c for c in text if unicodedata.category(c) not in ("Cc", "Cf")).split())


def shown(cell: str) -> str:
    """A cell for a message: quoted, on one line and short."""
    text = text_of(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(items: list[int] | list[str], most: int = 5) -> str:
    return ", ".join(map(str, items[:most])) + (" and more" if len(items) > most else "")


@lru_cache(20_000)
def words(header: str) -> tuple[str, ...]:
    """Runs of letters and runs of digits, without case, accents or leading zeros."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header[:200].replace("º", "°"))
    plain = "".join(c for c in unicodedata.normalize("NFKD", spaced).casefold() if not unicodedata.combining(c))
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"[0-9]+|[^\W\d_]+", plain))


@lru_cache(20_000)
def key(header: str) -> str:
    """The same for "Sensor_02" and "sensor2", but not for "sensor2.1" and "sensor21"."""
    return joined(words(header))


def joined(parts: Sequence[str]) -> str:
    return re.sub(r"(?<![0-9]) | (?![0-9])", "", " ".join(parts))


def is_empty(cell: str) -> bool:
    return _NO_VALUE.fullmatch(text_of(cell)) is not None


def is_number(cell: str) -> bool:
    return bool(readings_of(cell))


def number_of(cell: str, decimal_mark: str | None) -> float:
    """NaN for an empty cell, NOT_A_NUMBER for any other that holds none.

    The decimal mark only settles cells such as "1,589", which can be read both ways.
    """
    readings = readings_of(cell)
    if not readings or (len(set(readings.values())) > 1 and not decimal_mark):
        return math.nan if is_empty(cell) else NOT_A_NUMBER
    value = readings[decimal_mark] if decimal_mark in readings else readings.popitem()[1]
    return value if abs(value) < LARGEST else math.nan


def why_no_number(cell: str) -> str:
    if len(readings_of(cell)) == 1:
        return f"{shown(cell)} has another decimal mark than the rows above. Save all the rows in one way."
    if is_number(cell):
        return f"{shown(cell)} could have a decimal mark or a thousands separator. Save the file without separators."
    return f"{shown(cell)} is not a number."


def decimal_mark_of(cells: Iterable[str]) -> str | None:
    """The mark of most of the cells that can be read one way only; None when there is no such cell."""
    votes = Counter(next(iter(r)) for cell in cells if len(r := readings_of(cell)) == 1)
    return votes.most_common(1)[0][0] if votes else None


def engine_id(cell: str, decimal_mark: str | None) -> str:
    """Ids are text, so "007", "1e3" and "NA" stay; only the "7.0" that a program makes of 7 is undone."""
    text = plain_text(cell)
    if "." not in text and "," not in text:
        return text
    mark = re.escape(decimal_mark or ".")
    if whole := re.fullmatch(rf"([0-9]+)(?:{mark}0+|\.00?)", text):
        return whole[1]
    if re.fullmatch(rf"[0-9]{mark}[0-9]+[eE]\+[0-9]{{2}}", text):
        return str(float(text.replace(",", "."))).removesuffix(".0")
    return text


def loose_id(engine: str) -> str:
    """The same for ids that a person would take for one: spreadsheets drop the zeros of "007"."""
    return engine.casefold().lstrip("0")


def readings_of(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that it fits."""
    if _PLAIN_NUMBER.fullmatch(cell):
        return {".": float(cell)} if "." in cell else dict.fromkeys(".,", float(cell))
    text = text_of(cell).translate(_TYPOGRAPHY).strip()
    if text.endswith("-"):  # as SAP writes
        text = "-" + text[:-1]
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    return {
        mark: float(text.replace(" ", "").replace(group, "").replace(",", "."))
        for mark, group in (".,", ",.")
        if _NUMBER[mark].fullmatch(text)
    }
