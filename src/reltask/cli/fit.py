"""`reltask fit`."""

import shutil
import sys
import textwrap
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from reltask.reading.dataset import read_dataset
from reltask.reading.options import TableOptions
from reltask.reading.roles import summary
from reltask.support.csv_files import write_csv
from reltask.support.files import write_text
from reltask.support.outputs import check_outputs, write_outputs

if TYPE_CHECKING:
    from reltask.tables.study import Study

_TABLES = ("sources", "rows", "predictions", "coefficients", "comparison")
_FILES = ("model.json", "report.html", *(f"{table}.csv" for table in _TABLES))
_SOURCES_SHOWN = 5
_WIDEST = 110
_SLOW_BYTES = 20_000_000
_SLOW_CELLS = 100_000


def run(arguments: Namespace) -> None:
    table, out = arguments.table, arguments.out
    check_outputs(out, _FILES, [table])
    options = TableOptions(**{name: getattr(arguments, name) for name in TableOptions.model_fields})
    if not arguments.quiet and table.is_file() and table.stat().st_size >= _SLOW_BYTES:
        print(f"Reading {table}", file=sys.stderr)
    dataset = read_dataset(table, options, arguments.target)

    # These take seconds to import, which a mistake in the table should not have to wait for.
    from reltask.analysis.pages.fit import answer, fit_page
    from reltask.tables.study import study_table

    settings = {name: getattr(arguments, name) for name in ("target", "method", "folds", "seed")}
    progress = not arguments.quiet and (sys.stderr.isatty() or dataset.features.size >= _SLOW_CELLS)
    study = study_table(dataset, options, **settings, progress=progress)
    page = fit_page(study, table, options.model_dump() | settings)
    writers: dict[str, Callable[[Path], None]] = {
        "model.json": partial(write_text, text=study.model.to_json()),
        "report.html": partial(write_text, text=page),
        **{f"{name}.csv": partial(write_csv, getattr(study, name)) for name in _TABLES},
    }
    write_outputs(out, writers, [table])
    _print_summary(study, answer(study), out)


def _print_summary(study: "Study", answer: list[str], out: Path) -> None:
    model, sources = study.model, study.sources
    lines = [
        f"Target {model.target!r}: {study.target_rows:,} labelled rows, {study.target_positives:,} of them "
        f"{model.classes[1]!r}. Sources: {len(sources):,}, with {sources['rows'].sum():,} rows.",
        *answer,
    ]
    if top := sources.dropna(subset="relevance").head(_SOURCES_SHOWN).to_dict("records"):
        named = ", ".join(f"{row['source']!r} {row['relevance']:.2f}" for row in top)
        lines.append(f"Most relevant sources: {named}.")
    lines += [f"{kind}: {names}" for kind, names in summary(study.columns)]
    lines += [f"Note: {note}" for note in study.notes]
    width = min(_WIDEST, shutil.get_terminal_size((_WIDEST, 24)).columns)
    for line in lines:
        print(textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False))
    if len(study.predictions):
        print(f"Predictions for its unlabelled rows ({len(study.predictions):,}): {out / 'predictions.csv'}")
    print(f"Model: {out / 'model.json'}\nReport: {out / 'report.html'}")
