"""`reltask fit`."""

import re
import shutil
import sys
import textwrap
from argparse import Namespace

from reltask.support.outputs import check_outputs
from reltask.tables.api import FILES, fit_table
from reltask.tables.options import FitOptions

_WIDEST = 110
_SLOW_BYTES = 20_000_000
_HEADING = re.compile(r"  .+?  +")  # of a line in the table of columns


def run(arguments: Namespace) -> None:
    table, out = arguments.table, arguments.out
    check_outputs(out, FILES, [table])
    if not arguments.quiet and table.is_file() and table.stat().st_size >= _SLOW_BYTES:
        print(f"Reading {table}", file=sys.stderr)
    options = {name: getattr(arguments, name) for name in FitOptions.model_fields}
    result = fit_table(table, quiet=arguments.quiet, **options)
    result.save(out)

    width = min(_WIDEST, shutil.get_terminal_size((_WIDEST, 24)).columns)
    for line in str(result).split("\n"):
        indent = min(heading.end(), width // 2) if (heading := _HEADING.match(line)) else 2
        print(textwrap.fill(line, width, subsequent_indent=" " * indent, break_on_hyphens=False))
    print()
    if len(result.predictions):
        print(f"Predictions: {out / 'predictions.csv'}")
    print(f"Model: {out / 'model.json'}\nReport: {out / 'report.html'}")
