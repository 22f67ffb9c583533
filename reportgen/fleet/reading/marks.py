"""Shop visits, from a column of marks, a running count, or the date of the latest visit."""

import re

import numpy as np

from reportgen.arrays import Ints
from reportgen.tables.cells import Cell, is_empty, text_of

_NO = re.compile(r"0+([.,]0*)?|no?|f|false|falso|falsch|faux|nein|non")
_YES = re.compile(r"1([.,]0*)?|y|yes|x|t|true")


def visit_text(cell: Cell) -> str:
    """Empty where the cell marks no visit."""
    text = text_of(cell).casefold()
    return "" if is_empty(cell) or _NO.fullmatch(text) else "1" if _YES.fullmatch(text) else text


def shop_visits(cycles: Ints, entries: Ints) -> tuple[int, ...]:
    """The cycles of one engine at which a new entry begins. `entries` holds a code for each row's, 0 for none."""
    before = np.r_[0, entries[:-1]]
    marked = entries > 0
    if 2 * marked.sum() > len(entries) > 1:
        # A count or a date stands in every row: a blank is no change, and the first row tells of no visit of its own.
        latest = entries[np.maximum.accumulate(np.where(marked, np.arange(len(entries)), 0))]
        before = np.r_[entries[0], latest[:-1]]
    return tuple(cycles[marked & (entries != before)].tolist())
