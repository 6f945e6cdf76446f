"""Tables whose columns have types: a DataFrame, a Parquet file or a Stata file."""

import struct
import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.cells import Cells, cell_of
from reltask.tables.reading.sheet import Sheet
from reltask.tables.reading.spelling import tidy


def read_frame(frame: pd.DataFrame) -> Sheet:
    """An index with a name counts as a column, as it does once pandas has saved it."""
    _check_shape(*frame.shape)
    levels = [at for at, name in enumerate(frame.index.names) if name is not None and name not in frame]
    columns = [(frame.index.names[at], pd.Series(frame.index.get_level_values(at))) for at in levels]
    columns += frame.items()
    return Sheet([_cells(tidy(str(name)), values) for name, values in columns])


def _cells(name: str, values: pd.Series) -> Cells:
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(values.to_numpy())
    if isinstance(values.dtype, pd.CategoricalDtype):
        are_codes = values.dtype.categories.dtype.kind in "iuf"
        return replace(_cells(name, values.astype(object)), is_category=are_codes)
    if isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype):
        values = values.astype(object)
    try:
        array = pa.array(values, from_pandas=True)
        if not pa.types.is_time(array.type):
            return Cells.of_arrow(name, array)
    except (pa.ArrowException, OverflowError):  # objects of several types
        pass
    return Cells.of_rows(name, [cell_of(value) for value in values])


def read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet as pq

    with path.open("rb") as stream:
        file = pq.ParquetFile(stream)
        names = file.schema_arrow.names
        _check_shape(file.metadata.num_rows, len(names))
        batches, size = [], 0
        for batch in file.iter_batches(batch_size=2048):
            batches.append(batch)
            limits.check(size := size + batch.nbytes, limits.BYTES, "bytes")
    columns = pa.Table.from_batches(batches).columns
    return Sheet([Cells.of_arrow(tidy(name), array) for name, array in zip(names, columns, strict=True)])


def read_stata(path: Path) -> Sheet:
    """A value with a label is read as that label."""
    try:
        with warnings.catch_warnings(action="ignore"):
            frame = pd.read_stata(path)
    except (ValueError, KeyError, struct.error) as error:
        raise UserError(f"Cannot read {path} as a Stata file: {tidy(str(error))}") from error
    return read_frame(frame)


def _check_shape(rows: int, columns: int) -> None:
    limits.check_shape(rows, columns)
    if not rows or not columns:
        raise UserError("The table has a header but no rows.")
