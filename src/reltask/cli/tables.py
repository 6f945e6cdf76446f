"""`reltask fit`, `predict` and `adapt`. Each checks first that it may write, since the work can be long."""

import re
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Any

from reltask.support.csv_files import to_csv
from reltask.support.errors import UserError
from reltask.support.outputs import check_outputs, write_outputs
from reltask.tables.api import FILES, fit_table, load_model, model_path
from reltask.tables.reading.spelling import counted

_WIDEST = 110
_SLOW_BYTES = 20_000_000
_HEADING = re.compile(r"  .+?  +")  # of a line in the table of columns
_NOT_CSV = {".dta", ".gz", ".json", ".parquet", ".tsv", ".xls", ".xlsx"}


def fit(table: str, out: str, quiet: bool = False, **options: Any) -> None:
    path = Path(table)
    check_outputs(Path(out), FILES, [path])
    if not quiet and path.is_file() and path.stat().st_size >= _SLOW_BYTES:
        print(f"Reading {table}", file=sys.stderr)
    result = fit_table(path, quiet=quiet, **options)
    result.save(out)

    width = min(_WIDEST, shutil.get_terminal_size((_WIDEST, 24)).columns)
    for line in str(result).split("\n"):
        indent = min(heading.end(), width // 2) if (heading := _HEADING.match(line)) else 2
        print(textwrap.fill(line, width, subsequent_indent=" " * indent, break_on_hyphens=False))
    print()
    _name_files(out, len(result.predictions))
    print(f"Report: {Path(out, 'report.html')}")


def predict(model: str, table: str, out: str, **options: Any) -> None:
    path, inputs = Path(out), [model_path(model), Path(table)]
    if path.is_dir():
        raise UserError(f"{out} is a folder. Give --out a file name, such as {path / 'predicted.csv'}.")
    check_outputs(path.parent, [path.name], inputs)
    if path.suffix.lower() in _NOT_CSV:
        raise UserError(f"Predictions are written as CSV, so {out} would be misnamed. End it in .csv.")

    loaded = load_model(model)
    rows = loaded.predict(table, **options)
    rows["prediction"] = rows["prediction"].map(dict(zip(loaded.classes, loaded.class_names, strict=True)))
    write_outputs(path.parent, {path.name: to_csv(rows)}, inputs)
    for note in rows.attrs["notes"]:
        print(f"Note: {note}")
    counts = rows["prediction"].value_counts()
    shown = loaded.class_names[1:] if len(loaded.classes) == 2 else counts.index[:5]
    predicted = ", ".join(f"{name!r} for {counts.get(name, 0):,}" for name in shown)
    print(f"Predicted {predicted} of {len(rows):,} rows: {out}")


def adapt(model: str, table: str, out: str, **options: Any) -> None:
    check_outputs(Path(out), ["model.json", "predictions.csv"], [model_path(model), Path(table)])
    adapted = load_model(model).adapt(table, **options)
    adapted.save(out)

    print(f"Adapted to {adapted.target!r} from {counted(adapted.labelled_rows, 'label')}.")
    print("To learn from more labels later, run this again with all of them, the old and the new.")
    for note in adapted.notes:
        print(f"Note: {note}")
    _name_files(out, len(adapted.predictions))


def _name_files(folder: str, predicted_rows: int) -> None:
    if predicted_rows:
        print(f"Predictions: {Path(folder, 'predictions.csv')}")
    print(f"Model: {Path(folder, 'model.json')}")
