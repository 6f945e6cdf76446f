"""Tables whose columns have types: a frame in memory, a Parquet file or a Stata file."""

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
from reltask.tables.reading.sheets.cells import Cells, cell_of, trimmed
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.spelling import fold, tidy
from reltask.tables.reading.values.codes import codes_for, without_codes


def read_in_memory(table: Any) -> Sheet:
    if isinstance(table, pd.DataFrame):
        return read_frame(table)
    if isinstance(table, Mapping | pd.Series):
        return _read_mapping(dict(table.items()))
    if hasattr(table, "__arrow_c_stream__"):
        return _read_arrow(pa.table(table))
    raise UserError(
        f"A {type(table).__name__} is no table. Give a path, a DataFrame, another frame that speaks Arrow, "
        "or a dict with the values of one row."
    )


def _read_mapping(values: dict[Any, Any]) -> Sheet:
    """One row, unless every value is a whole column."""
    if all(map(pd.api.types.is_list_like, values.values())):
        if len({len(column) for column in values.values()}) > 1:
            raise UserError("The dict holds columns of different lengths.")
        return read_frame(pd.DataFrame(values))
    return Sheet([_python_cells(tidy(str(name)), [value]) for name, value in values.items()])


def _read_arrow(table: pa.Table) -> Sheet:
    _check_shape(*table.shape)
    if table.schema.pandas_metadata:
        return read_frame(_as_pandas_saved_it(table))
    pairs = zip(table.column_names, table.columns, strict=True)
    return Sheet([Cells.of_arrow(tidy(name), array) for name, array in pairs])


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
    # Arrow takes the array inside a Series many times faster than the Series.
    return _python_cells(name, values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array)


def _python_cells(name: str, values: Any) -> Cells:
    try:
        array = pa.array(values, from_pandas=True)
        if not pa.types.is_time(array.type):
            return Cells.of_arrow(name, array)
    except (pa.ArrowException, OverflowError):  # objects of several types
        pass
    return Cells.of_rows(name, [cell_of(value) for value in pd.Series(values)])


def read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet as pq

    with path.open("rb") as stream:
        file = pq.ParquetFile(stream)
        _check_shape(file.metadata.num_rows, len(file.schema_arrow))
        batches, size = [], 0
        for batch in file.iter_batches(batch_size=2048):
            batches.append(batch)
            limits.check(size := size + batch.nbytes, limits.BYTES, "bytes")
    return _read_arrow(pa.Table.from_batches(batches, file.schema_arrow))


def _as_pandas_saved_it(table: pa.Table) -> pd.DataFrame:
    """pyarrow restores the index, but not a category of numbers."""
    frame = table.to_pandas(integer_object_nulls=True)
    described = table.schema.pandas_metadata["columns"]
    categories = {column["name"] for column in described if column["pandas_type"] == "categorical"}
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
        _with_labels(cells, labels[name], codes_for(cells.name, codes)) if name in labels else cells
        for cells, name in zip(read_frame(frame).columns, label_sets, strict=True)
    ]
    return Sheet(columns)


def _with_labels(cells: Cells, labels: Mapping[Any, str], codes: Sequence[str]) -> Cells:
    """If every value has a label, the column is those words. Otherwise it is numbers, some with a name."""
    if cells.typed is None:
        return cells
    values = without_codes(cells.typed, codes).copy()
    # A scale often has words at its ends only, and blank labels between them.
    named = {value: label for value, label in labels.items() if label.strip()}
    words = pd.Series(values).map(named).astype("str")
    values[words.str.casefold().isin(list(map(fold, codes)))] = np.nan
    text = trimmed(pa.array(words.fillna(cells.text).mask(np.isnan(values), ""), pa.large_string()))
    if words[~np.isnan(values)].notna().all():
        return Cells(cells.name, text, behind_words=values)
    return Cells(cells.name, text, "number", values)


def _check_shape(rows: int, columns: int) -> None:
    limits.check_shape(rows, columns)
    if not rows or not columns:
        raise UserError("The table has a header but no rows.")
