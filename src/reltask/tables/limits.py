"""The largest input that is accepted. docs/tables.md states the same figures."""

from reltask.support.errors import UserError

BYTES = 2 * 2**30  # after unpacking
ROWS = 5_000_000
COLUMNS = 5_000
CELLS = 100_000_000  # rows x columns as read, and rows x features after encoding
CELL_CHARACTERS = 1_000_000
FEATURES = 1_600  # after encoding; a fit holds matrices of this size squared
TASKS = 10_000


def check(count: int, limit: int, what: str, advice: str = "") -> None:
    if count > limit:
        raise UserError(f"The table has more than {limit:,} {what}, which is the limit. {advice}".strip())


def check_shape(rows: int, columns: int) -> None:
    check(columns, COLUMNS, "columns")
    check(rows, ROWS, "rows", "Keep a sample of the sources' rows.")
    check(rows * columns, CELLS, "cells", "Keep fewer columns, or a sample of the sources' rows.")
