"""Data frames and Parquet files, whose columns have names and types of their own. The names are row 0."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from reportgen.errors import InputError
from reportgen.tables import limits
from reportgen.tables.columns import Column
from reportgen.tables.files import InputFile, cause_of
from reportgen.tables.table import Block, Table

_BLOCK_ROWS = 65_536


def frame_table(frame: pd.DataFrame, name: str = "The data frame") -> Table:
    labels = [" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in frame.columns]
    levels = [level for level in frame.index.names if level is not None and str(level) not in labels]
    frame = frame.set_axis(labels, axis="columns")
    frame = frame.reset_index(levels) if levels else frame

    def blocks() -> Iterator[Block]:
        parts = (frame.iloc[start : start + _BLOCK_ROWS] for start in range(0, len(frame), _BLOCK_ROWS))
        return _blocks(list(map(str, frame.columns)), ([_column(c) for _, c in part.items()] for part in parts))

    limits.require_within(len(frame), limits.ROWS, "rows", name)
    return Table(name, blocks, len(frame), has_header=True)


def parquet_table(file: InputFile) -> Table:
    @contextmanager
    def opened(repeating: Sequence[str]) -> Iterator[Any]:
        with file.open() as stream:
            try:
                yield pq.ParquetFile(stream, read_dictionary=repeating, pre_buffer=False)
            except (pa.ArrowException, KeyError) as error:
                raise InputError(f"{file.name} cannot be read as Parquet: {cause_of(error)}.") from None

    def blocks() -> Iterator[Block]:
        with opened(names) as parquet:  # as dictionaries, a long text that every row repeats is held once
            batches = parquet.iter_batches(_BLOCK_ROWS, columns=names, use_threads=False)
            yield from _blocks(names, (batch.validate(full=True) or batch.columns for batch in batches))

    with opened([]) as parquet:
        groups = [parquet.metadata.row_group(i) for i in range(parquet.metadata.num_row_groups)]
        names = [field.name for field in parquet.schema_arrow if not pa.types.is_nested(field.type)]
    limits.require_within(rows := sum(group.num_rows for group in groups), limits.ROWS, "rows", file.name)
    limits.require_within(len(names), limits.COLUMNS, "columns", file.name)
    limits.require_within(sum(group.total_byte_size for group in groups), limits.BYTES, "bytes, unpacked", file.name)
    return Table(file.name, blocks, rows, has_header=True)


def _blocks(names: Sequence[str], parts: Iterable[Sequence[Column]]) -> Iterator[Block]:
    yield Block(np.array([0]), np.array([len(names)]), [pa.array([name]) for name in names])
    start = 1
    for columns in filter(None, parts):
        count = len(columns[0])
        yield Block(np.arange(count) + start, np.full(count, len(names)), columns)
        start += count


def _column(series: pd.Series[Any]) -> Column:
    with suppress(pa.ArrowException, OverflowError):  # cells of several types, or lists, are read as their texts
        column = pa.chunked_array([pa.array(series)]).combine_chunks()
        column.slice(0, 1).cast(pa.string())
        return column
    return pa.array(series.astype(object).map(str, na_action="ignore"), pa.string())
