"""Opens a table: a frame, or a file by the end of its name."""

import os
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa

from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.options import FileOptions
from reltask.tables.reading.sheets.frames import read_in_memory, read_parquet, read_stata
from reltask.tables.reading.sheets.sheet import Sheet
from reltask.tables.reading.sheets.text_files import read_text
from reltask.tables.reading.sheets.workbooks import read_workbook
from reltask.tables.reading.spelling import tidy


class ArrowFrame(Protocol):
    """Such as a frame of polars, DuckDB or pyarrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Table = pd.DataFrame | ArrowFrame | Mapping[Any, Any] | os.PathLike[str] | str

_OTHER_FORMATS = {
    *(".xls", ".xlsb", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".json", ".jsonl", ".ndjson"),
    *(".feather", ".arrow", ".h5", ".hdf5", ".xml", ".sqlite", ".db"),
    *(".sav", ".zsav", ".por", ".sas7bdat", ".xpt", ".rds", ".rda", ".rdata", ".mat", ".pkl"),
}


def read_sheet(
    table: Table, expected: Sequence[str], options: FileOptions, usual_encoding: str | None = None
) -> Sheet:
    """`expected` names columns that show the header. `usual_encoding` is tried beside those of Unicode."""
    if not isinstance(table, str | os.PathLike):
        return read_in_memory(table)
    path = Path(table)
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise UserError(f"{suffix} files are not supported. Save {path} as CSV, Parquet or xlsx.")
    try:
        size = path.stat().st_size
        limits.check(size, limits.BYTES, "bytes")
        if size == 0 and path.is_file():
            raise UserError("The file is empty.")
        if suffix in (".parquet", ".pq"):
            return read_parquet(path)
        if suffix == ".dta":
            return read_stata(path, options.missing)
        if suffix in (".xlsx", ".xlsm"):
            return read_workbook(path, expected, options.sheet)
        return read_text(path, expected, options, usual_encoding)
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or tidy(str(error))
        raise UserError(f"Cannot read {path}: {reason.rstrip('.')}.") from error
