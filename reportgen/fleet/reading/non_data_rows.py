"""Tells rows of readings from what people and programs put between them: totals, comments and further headers."""

import re
from collections.abc import Container
from functools import cache, partial

import numpy as np

from reportgen.arrays import Bools, Floats
from reportgen.fleet.reading.headers import CYCLE, ENGINE, FeatureNames, key
from reportgen.fleet.reading.layout import Layout
from reportgen.tables.cells import engine_id, shown, text_of
from reportgen.tables.table import Block

_SUMMARY = (
    r"(?:grand |sub-?)?totals?(?: general| général)?|totale|totaal|sum|summe|suma|somme|(?:gesamt)?ergebnis|gesamt|all"
    r"|average|avg|mean|median|mittelwert|promedio|media|moyenne|min|minimum|max|maximum|std|stdev|count|anzahl"
)
# A summary's word alone, or beside the id of the engine that it sums up; or the id of a row that is commented out.
_ASIDE = re.compile(rf"(?:{_SUMMARY}):?|(.+) (?:{_SUMMARY}):?|(?:{_SUMMARY}):? (.+)|#(.+)", re.IGNORECASE)


class Asides:
    def __init__(self, layout: Layout, engines: Container[object]) -> None:
        """`engines` holds the ids of the blocks read so far."""
        self._layout, self._engines = layout, engines
        self._id = partial(engine_id, decimal_mark=layout.outline.decimal_mark(layout.columns[ENGINE]))
        own, known = {key(layout.label(name)): name for name in layout.features}, FeatureNames(layout.catalogue)
        self._meaning = cache(lambda text: own.get(key(text)) or known.meaning(text))
        headers = [
            layout.outline.headers[layout.columns[name]] for name in (CYCLE, *layout.features) if name in layout.columns
        ]
        self._numbered_header = np.array(headers, float) if all(map(str.isdecimal, headers)) else None

    def is_data(self, block: Block, cycles: Floats, readings: Floats) -> Bools:
        is_data: Bools = np.isfinite(cycles)
        if block.short is not None:  # a title such as "Engine 2" has a number where the cycle is
            is_data &= ~block.short
        if not is_data.all():
            is_data |= np.isfinite(readings).sum(axis=1) > np.isinf(readings).sum(axis=1)
        for index in np.flatnonzero(np.isinf(cycles)).tolist():
            if re.fullmatch(_SUMMARY, text_of(block.columns[self._layout.columns[CYCLE]][index]), re.IGNORECASE):
                is_data[index] = False
            self._require_same_columns(block, index)
        if self._numbered_header is not None:
            is_data &= (np.column_stack([cycles, readings]) != self._numbered_header).any(axis=1)
        return is_data & ~self._labelled_aside(block, cycles)

    def _labelled_aside(self, block: Block, cycles: Floats) -> Bools:
        cells = block.columns[self._layout.columns[ENGINE]]
        ids = {cell: self._id(cell) for cell in set(cells) if cell not in self._engines}
        present = set(ids.values())
        aside = np.zeros(len(cycles), bool)
        for cell, label in ids.items():
            if label in self._engines or not (match := _ASIDE.fullmatch(label)):
                continue
            owner = self._id(match[match.lastindex]) if match.lastindex else None
            if owner is None or owner in present or owner in self._engines:
                own = np.array([other == cell for other in cells])
                steps = np.diff(np.sort(cycles[own & np.isfinite(cycles)]))
                # An engine may really be called Max, and then it has a history.
                if label.startswith("#") or 2 * np.count_nonzero(steps == 1) <= len(steps) + 1:
                    aside |= own
        return aside

    def _require_same_columns(self, block: Block, index: int) -> None:
        """Files joined end to end repeat their header, and each must have the first one's order."""
        layout = self._layout
        for name in layout.features:
            text, header = text_of(block.columns[layout.columns[name]][index]), layout.label(name)
            if text[:1].isalpha() and (self._meaning(text) or name) != name:
                problem = f"another header has {shown(text)} here. Give the joined files one order of columns."
                raise layout.outline.table.error(int(block.rows[index]), header, problem)
