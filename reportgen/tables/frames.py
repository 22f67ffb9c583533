"""Data frames and Parquet files, whose columns have names and types of their own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from reportgen.arrays import Floats
from reportgen.errors import InputError
from reportgen.tables import limits
from reportgen.tables.cells import Cell, text_of
from reportgen.tables.files import InputFile, cause_of
from reportgen.tables.table import HEAD_ROWS, Block, Request, Row, Table

_BLOCK_ROWS = 65_536


class FrameTable(Table):
    """Rows count from 1, and the column names are row 0."""

    has_header = True

    def __init__(self, frame: pd.DataFrame, name: str = "The data frame") -> None:
        limits.require_within(len(frame), limits.ROWS, "rows", name)
        limits.require_within(frame.shape[1], limits.COLUMNS, "columns", name)
        labels = [" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in frame.columns]
        frame = frame.set_axis(labels, axis="columns")
        levels = [level for level in frame.index.names if level is not None and str(level) not in labels]
        self._frame = frame.reset_index(levels) if levels else frame
        self.name, self.most_rows, self.head = name, len(frame), _head(self._frame)

    def blocks(self, request: Request) -> Iterator[Block]:
        for start in range(max(request.first_row - 1, 0), self.most_rows, _BLOCK_ROWS):
            part = self._frame.iloc[start : start + _BLOCK_ROWS]
            yield _block({i: part.iloc[:, i] for i in (*request.numbers, *request.texts)}, start, request)


class ParquetTable(Table):
    has_header = True

    def __init__(self, file: InputFile) -> None:
        self.name, self._file = file.name, file
        self._repeating: list[str] = []
        with self._open() as parquet:
            metadata = parquet.metadata
            groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
            self.most_rows = sum(group.num_rows for group in groups)
            limits.require_within(self.most_rows, limits.ROWS, "rows", file.name)
            limits.require_within(metadata.num_columns, limits.COLUMNS, "columns", file.name)
            size = sum(group.total_byte_size for group in groups)
            limits.require_within(size, limits.BYTES, "bytes, unpacked", file.name)
            self._names = [field.name for field in parquet.schema_arrow if not pa.types.is_nested(field.type)]
        # Read as dictionaries, a long text that every row repeats is held once.
        self._repeating = self._names
        with self._open() as parquet:
            first = next(parquet.iter_batches(HEAD_ROWS, columns=self._names, use_threads=False), None)
            self.head = [] if first is None else _head(first.replace_schema_metadata().to_pandas(use_threads=False))

    def blocks(self, request: Request) -> Iterator[Block]:
        wanted = {i: self._names[i] for i in (*request.numbers, *request.texts)}
        start, skipped = 0, max(request.first_row - 1, 0)
        with self._open() as parquet:
            for batch in parquet.iter_batches(_BLOCK_ROWS, columns=list(wanted.values()), use_threads=False):
                rest = batch.slice(skipped)
                yield _block({i: rest[name].to_pandas() for i, name in wanted.items()}, start + skipped, request)
                start, skipped = start + len(batch), 0

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with self._file.open() as stream:
            try:
                yield pq.ParquetFile(stream, read_dictionary=self._repeating, pre_buffer=False)
            except (pa.ArrowException, KeyError) as error:
                raise InputError(f"{self.name} cannot be read as Parquet: {cause_of(error)}.") from None


def _head(frame: pd.DataFrame) -> list[Row]:
    columns = [_cells(frame.iloc[:HEAD_ROWS, i]) for i in range(frame.shape[1])]
    rows = [list(map(str, frame.columns)), *zip(*columns, strict=True)]
    return [Row(number, cells) for number, cells in enumerate(rows)]


def _block(series: dict[int, "pd.Series[Any]"], start: int, request: Request) -> Block:
    columns: dict[int, Floats | Sequence[Cell]] = {
        i: column.to_numpy(np.float64, na_value=np.nan)
        if i in request.numbers and _is_exact(column)
        else _cells(column)
        for i, column in series.items()
    }
    return Block(np.arange(len(next(iter(columns.values())))) + start + 1, columns)


def _is_exact(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind in "iu" or (column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) == 8)


def _cells(column: "pd.Series[Any]") -> list[Cell]:
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_localize(None)
    if column.dtype.kind == "M":
        column = column.astype("datetime64[us]")
    try:
        codes, different = pd.factorize(column)
    except TypeError:  # lists and other cells that cannot be compared
        codes, different = pd.factorize(column.astype(str))
    single = column.dtype.kind == "f" and not _is_exact(column)
    # In single precision 641.82 is 641.820007; its shortest decimal is the reading that was meant.
    values = different.to_numpy(np.float32).astype(str).astype(float) if single else different
    cells = np.array([*map(_cell, values.tolist()), ""], object)
    result: list[Cell] = cells[codes].tolist()
    return result


def _cell(value: Any) -> Cell:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, np.generic):
        value = value.item()
    return value if isinstance(value, str | int | float) else text_of(value)
