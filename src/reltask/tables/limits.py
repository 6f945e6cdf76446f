"""The widest table that is fitted. docs/tables.md states the same figure."""

from reltask.reading.limits import CELLS as CELLS
from reltask.reading.limits import check as check

FEATURES = 1_600  # after encoding; a fit holds matrices of this size squared
