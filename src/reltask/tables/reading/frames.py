"""Tables whose columns have types: a DataFrame, a Parquet file or a Stata file."""

import struct
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.cells import Cells, cell_of, trimmed
from reltask.tables.reading.codes import named_codes
from reltask.tables.reading.sheet import Sheet
from reltask.tables.reading.spelling import fold, tidy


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
        are_codes = values.dtype.categories.inferred_type in ("integer", "floating")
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
    table = pa.Table.from_batches(batches, file.schema_arrow)
    if table.schema.pandas_metadata:
        return read_frame(_as_pandas_saved_it(table))
    return Sheet(
        [Cells.of_arrow(tidy(name), array) for name, array in zip(names, table.columns, strict=True)]
    )


def _as_pandas_saved_it(table: pa.Table) -> pd.DataFrame:
    """pyarrow restores the index, but not a category of numbers."""
    frame = table.to_pandas(integer_object_nulls=True)
    described = table.schema.pandas_metadata["columns"]
    categories = {own["name"] for own in described if own["pandas_type"] == "categorical"}
    return frame.astype({name: "category" for name in frame if str(name) in categories})


def read_stata(path: Path, codes: Sequence[str]) -> Sheet:
    """`codes` for a missing value apply to the stored numbers, whatever their labels say."""
    reader: Any
    try:
        with warnings.catch_warnings(action="ignore"), pd.read_stata(path, iterator=True) as reader:
            frame, labels = reader.read(convert_categoricals=False), reader.value_labels()
            label_sets = reader._lbllist  # pandas has no public way to say which column has which
    except (ValueError, KeyError, struct.error) as error:
        raise UserError(f"Cannot read {path} as a Stata file: {tidy(str(error))}") from error
    columns = [
        _with_labels(cells, labels[name], codes) if name in labels else cells
        for cells, name in zip(read_frame(frame).columns, label_sets, strict=True)
    ]
    return Sheet(columns)


def _with_labels(cells: Cells, labels: Mapping[Any, str], codes: Sequence[str]) -> Cells:
    """If every value has a label, the column is those words. Otherwise it is numbers, some with a name."""
    if cells.typed is None:
        return cells
    values = np.where(named_codes(cells.typed, cells.name, codes), np.nan, cells.typed)
    words = pd.Series(values).map(labels).astype("str")
    values[words.str.casefold().isin(list(map(fold, codes)))] = np.nan
    text = trimmed(pa.array(words.fillna(cells.text).mask(np.isnan(values), ""), pa.large_string()))
    if words[~np.isnan(values)].notna().all():
        return Cells(cells.name, text)
    return Cells(cells.name, text, "number", values)


def _check_shape(rows: int, columns: int) -> None:
    limits.check_shape(rows, columns)
    if not rows or not columns:
        raise UserError("The table has a header but no rows.")
