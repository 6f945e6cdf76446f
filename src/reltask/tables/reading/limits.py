"""The largest table that is read. docs/files.md states the same figures."""

from reltask.support.errors import UserError

BYTES = 2 * 2**30  # after unpacking
ROWS = 5_000_000
COLUMNS = 30_000
CELLS = 100_000_000
CELL_CHARACTERS = 1_000_000
TASKS = 10_000
CLASSES = 100


def check(count: int, limit: int, what: str, advice: str = "") -> None:
    if count > limit:
        raise UserError(f"The table has more than {limit:,} {what}, which is the limit. {advice}".strip())


def check_shape(rows: int, columns: int) -> None:
    check(columns, COLUMNS, "columns")
    check(rows, ROWS, "rows", "Keep a sample of the sources' rows.")
    check(rows * columns, CELLS, "cells", "Keep fewer columns, or a sample of the sources' rows.")
