"""Shop visits and washes, from a column of marks, a running count, or the date of the latest one."""

import re
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Dates, Ints
from reportgen.fleet.reading.dates import any_day
from reportgen.fleet.reading.headers import WASH
from reportgen.tables.cells import is_empty, key, shown

# A cell's code: one of these, a count + 1, or a day's number + _DAY_ZERO. The same cell has it in every file.
WASHED, BLANK, NO, YES = -1, 0, 1, 2
_DAY_ZERO = 1_000_000
_MOST_VISITS = 9_999

_NO = re.compile(r"no?|f|false|falso|falsch|faux|nein|non|never|not(required|needed|due|done|applicable|yet|washed)")
_YES = re.compile(r"y|yes|x|t|true|si|ja|oui|wahr|vrai|verdadero|done|performed|completed?")
_WASH = re.compile(r"(engine|water|core|compressor)?wash(ed)?|ww|lavado")
_VISIT = re.compile(r"shop(visit)?|visit|sv|overhaul(ed)?|visitataller")


def mark_code(text: str, role: str) -> int:
    """Raises ValueError for a text that may or may not tell of a visit or a wash."""
    word = key(text)
    if is_empty(text):
        return BLANK
    if _NO.fullmatch(word) or (role != WASH and word in ("novisit", "noshopvisit")) or word == "nowash":
        return NO
    if _WASH.fullmatch(word):
        return YES if role == WASH else WASHED
    if _YES.fullmatch(word) or text in ("✓", "✔", "☑") or (role != WASH and _VISIT.fullmatch(word)):
        return YES
    if (count := re.fullmatch(r"([0-9]+)([.,]0*)?", text)) and int(count[1]) <= _MOST_VISITS:
        return int(count[1]) + 1
    if day := any_day(text):
        return (day - date(1970, 1, 1)).days + _DAY_ZERO
    raise ValueError(
        f"{shown(text)} does not clearly say whether there was a {role.replace('_', ' ')}. "
        "Write yes or no, a running count, or the date of the latest one."
    )


def marked_cycles(cycles: Ints, codes: NDArray[Any], dates: Dates | None) -> tuple[int, ...]:
    """The first cycle after each visit or wash of one engine, from the code of each flight's cell."""
    filled = np.flatnonzero(codes)
    if not len(filled):
        return ()
    said = codes[filled]
    is_new = np.append(True, said[1:] != said[:-1])
    if 2 * len(filled) <= len(codes):  # among blanks, each "yes" or 1 is a mark of its own and no running count
        is_new[1:] |= (said[1:] == YES) & (np.diff(filled) > 1)
    first = filled[0]
    if said[0] > _MOST_VISITS + 1 and first and dates is not None:
        is_new[0] = not np.datetime64(int(said[0]) - _DAY_ZERO, "D") < dates[first - 1]
    elif len(said) > 1 and not is_new[1]:  # a count or date that already stood tells of nothing new
        is_new[0] = first > 0 and not YES < said[0] <= _MOST_VISITS + 1
    return tuple(cycles[filled[is_new & (said != NO)]].tolist())
