"""A column of cells, which is an Arrow array, as numbers or texts.

Readings, ids and dates repeat a great deal, so each different cell is looked at once.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from reportgen.arrays import Bools, Floats
from reportgen.tables.cells import LARGEST, NOT_A_NUMBER, number_of, readings_of, text_of

type Column = Any  # Arrow has no types for mypy


def distinct(column: Column) -> tuple[Column, NDArray[Any]]:
    """The different cells in order of appearance, and each row's place among them."""
    is_coded = pa.types.is_dictionary(column.type)
    coded = pc.dictionary_encode(column.indices if is_coded else column, null_encoding="encode")
    # Not `to_numpy`, which imports pandas: that takes longer than reading one of NASA's files.
    return column.dictionary.take(coded.dictionary) if is_coded else coded.dictionary, np.from_dlpack(coded.indices)


def texts_of(column: Column) -> list[str]:
    return [text_of(cell) for cell in _as_text(column).to_pylist()]


def text_at(column: Column, index: int) -> str:
    return texts_of(column.slice(index, 1))[0]


def mapped(column: Column, convert: Callable[[str], Any], dtype: DTypeLike) -> NDArray[Any]:
    cells, places = distinct(column)
    converted: NDArray[Any] = np.array(list(map(convert, texts_of(cells))), dtype)[places]
    return converted


def matches(column: Column, pattern: str) -> Bools:
    texts = _as_text(column)
    found = pc.and_kleene(pc.match_substring_regex(texts, pattern), texts.is_valid())
    return np.from_dlpack(found.cast(pa.uint8())) > 0


def chosen_from(column: Column, chosen: Bools) -> Column:
    return column.filter(pa.Array.from_buffers(pa.uint8(), len(chosen), [None, pa.py_buffer(chosen)]).cast(pa.bool_()))


def parted(column: Column, tail: str) -> tuple[Column, Column]:
    """Each cell without the end that the pattern `tail` matches, and the group in that pattern."""
    coded = pc.dictionary_encode(_as_text(column), null_encoding="encode")
    texts = coded.dictionary
    parts = pc.replace_substring_regex(texts, tail, ""), pc.struct_field(pc.extract_regex(texts, tail), 0)
    return parts[0].take(coded.indices), parts[1].take(coded.indices)


class Numbers:
    """Reads one column, block by block: NaN for an empty cell and NOT_A_NUMBER for any other that holds none."""

    def __init__(self, decimal_mark: str | None, words: dict[str, float] | None = None) -> None:
        self._mark, self._words = decimal_mark, words or {}
        self._plain = rf"^-?[0-9]+([{decimal_mark}][0-9]+)?([eE][-+]?[0-9]{{1,2}})?$" if decimal_mark else "^-?[0-9]+$"
        self._uses: set[str] = set()  # of the other mark
        self._unusual = lru_cache(50_000)(self._number)

    def __call__(self, column: Column) -> Floats:
        if pa.types.is_float32(column.type):  # 641.82 is held as 641.820007; its shortest decimal is what was meant
            column = column.cast(pa.string()).cast(pa.float64())
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            return np.where(np.abs(values) < LARGEST, values, np.nan)
        cells, places = distinct(column)
        cells = _as_text(cells)
        values, is_plain = np.empty(len(cells)), matches(cells, self._plain)
        plain = np.from_dlpack(pc.replace_substring(chosen_from(cells, is_plain), ",", ".").cast(pa.float64()))
        values[is_plain] = np.where(np.abs(plain) < LARGEST, plain, np.nan)
        values[~is_plain] = list(map(self._unusual, texts_of(chosen_from(cells, ~is_plain))))
        return np.asarray(values[places])

    def _number(self, text: str) -> float:
        """Where "23,42" stands among decimal points, "23,419" cannot be taken for thousands."""
        if self._mark and ("," if self._mark == "." else ".") in text:
            readings = readings_of(text)
            if use := "thousands" if len(readings) == 2 else "decimal" if readings.keys() - {self._mark} else None:
                self._uses.add(use)
                if len(self._uses) == 2:
                    return NOT_A_NUMBER
        return self._words.get(text.lower(), number_of(text, self._mark))


def _as_text(column: Column) -> Column:
    if pa.types.is_timestamp(column.type):
        column = pc.local_timestamp(column).cast(pa.timestamp("s"), safe=False)
    return column.cast(pa.string())
