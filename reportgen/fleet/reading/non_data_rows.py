"""Tells rows of readings from what people and programs put between them: totals, comments and further headers."""

import re
from collections.abc import Callable, Container
from functools import cache

import numpy as np

from reportgen.arrays import Bools, Floats
from reportgen.fleet.reading.dates import looks_like_date
from reportgen.fleet.reading.headers import CYCLE, DATE, ENGINE, FeatureNames
from reportgen.fleet.reading.layout import Layout
from reportgen.tables.cells import key, shown
from reportgen.tables.columns import distinct, mapped, text_at, texts_of
from reportgen.tables.table import Block

_SUMMARY = (
    r"(?:grand |sub-?)?totals?(?: general| général)?|totale|totaal|sum|summe|suma|somme|(?:gesamt)?ergebnis|gesamt|all"
    r"|average|avg|mean|median|mittelwert|promedio|media|moyenne|min|minimum|max|maximum|std|stdev|count|anzahl"
)
# A summary's word alone, or beside the id of the engine that it sums up; or the id of a row that is commented out.
_ASIDE = re.compile(rf"(?:{_SUMMARY}):?|(.+) (?:{_SUMMARY}):?|(?:{_SUMMARY}):? (.+)|#(.+)", re.IGNORECASE)


class NonDataRows:
    def __init__(self, layout: Layout, own_id: Callable[[str], str], engines: Container[str]) -> None:
        """`engines` holds the ids of the blocks read so far."""
        self._layout, self._id, self._engines = layout, own_id, engines
        own, known = {key(layout.label(name)): name for name in layout.features}, FeatureNames(layout.catalogue)
        self._meaning = cache(lambda text: own.get(key(text)) or known.meaning(text) or known.spelled(text))
        headers = [layout.outline.headers[layout.columns[name]] for name in layout.features]
        self._numbered_header = np.array(headers, float) if all(map(str.isdecimal, headers)) else None

    def is_data(self, block: Block, cycles: Floats | None, readings: Floats, is_short: Bools) -> Bools:
        # A title such as "Engine 2" has a number where the cycle is.
        is_data = np.zeros(len(readings), bool) if cycles is None else np.isfinite(cycles) & ~is_short
        if not is_data.all():
            is_data |= np.isfinite(readings).sum(axis=1) > np.isinf(readings).sum(axis=1)
            for index in np.flatnonzero(~is_data & np.isinf(readings).any(axis=1)).tolist():
                self._require_same_columns(block, index)
        if cycles is not None and np.isinf(cycles).any():
            is_data &= ~mapped(block[self._layout.columns[CYCLE]], re.compile(_SUMMARY, re.IGNORECASE).fullmatch, bool)
        if self._numbered_header is not None:
            is_data &= (readings != self._numbered_header).any(axis=1)
        return is_data & ~block.comments() & ~self._labelled_aside(block, cycles)

    def _labelled_aside(self, block: Block, cycles: Floats | None) -> Bools:
        cells, places = distinct(block[self._layout.columns[ENGINE]])
        ids = list(map(self._id, texts_of(cells)))
        aside = np.zeros(len(places), bool)
        for place, label in enumerate(ids):
            if label in self._engines or not (match := _ASIDE.fullmatch(label)):
                continue
            owner = self._id(match[match.lastindex]) if match.lastindex else None
            if owner is None or owner in self._engines or owner in ids:
                own = places == place
                # An engine may really be called Max, and then it has a history.
                if cycles is None:
                    has_history = all(map(looks_like_date, texts_of(block.only(own)[self._layout.columns[DATE]])))
                else:
                    steps = np.diff(np.unique(cycles[own & np.isfinite(cycles)]))
                    has_history = len(steps) > 1 and 2 * int(np.sum(steps == steps.min())) > len(steps) + 1
                aside |= own & (label.startswith("#") or not has_history)
        return aside

    def _require_same_columns(self, block: Block, index: int) -> None:
        """Files joined end to end repeat their header, and each must have the first one's order."""
        layout = self._layout
        for name in layout.features:
            text, header = text_at(block[layout.columns[name]], index), layout.label(name)
            if text[:1].isalpha() and (self._meaning(text) or name) != name:
                problem = f"another header has {shown(text)} here. Give the joined files one order of columns."
                raise layout.outline.table.error(int(block.rows[index]), header, problem)
