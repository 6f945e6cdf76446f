"""`reltask fit`, `predict`, `evaluate` and `adapt`. Each checks first that it may write."""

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

    _print_wrapped(str(result))
    print()
    _name_files(out, len(result.predictions))
    print(f"Report: {Path(out, 'report.html')}")


def predict(model: str, table: str, out: str, **options: Any) -> None:
    path, inputs = Path(out), [model_path(model), Path(table)]
    _check_csv(path, inputs)
    loaded = load_model(model)
    rows = loaded.predict(table, **options)
    if loaded.classes:
        rows["prediction"] = rows["prediction"].map(
            dict(zip(loaded.classes, loaded.class_names, strict=True))
        )
    write_outputs(path.parent, {path.name: to_csv(rows)}, inputs)
    for note in rows.attrs["notes"]:
        print(f"Note: {note}")
    if not loaded.classes:
        print(
            f"Predicted {counted(len(rows), 'row')}, with a mean of {rows['prediction'].mean():,.6g}: {out}"
        )
        return
    counts = rows["prediction"].value_counts()
    shown = loaded.class_names[1:] if len(loaded.classes) == 2 else counts.index[:5]
    predicted = ", ".join(f"{name!r} for {counts.get(name, 0):,}" for name in shown)
    print(f"Predicted {predicted} of {len(rows):,} rows: {out}")


def evaluate(model: str, table: str, out: str | None = None, **options: Any) -> None:
    inputs = [model_path(model), Path(table)]
    if out is not None:
        _check_csv(Path(out), inputs)
    scores = load_model(model).evaluate(table, **options)
    if out is not None:
        write_outputs(Path(out).parent, {Path(out).name: to_csv(scores)}, inputs)

    _print_wrapped(scores.attrs["summary"])
    for note in scores.attrs["notes"]:
        print(f"Note: {note}")
    if out is not None:
        print(f"Scores: {out}")


def adapt(model: str, table: str, out: str, **options: Any) -> None:
    check_outputs(Path(out), ["model.json", "predictions.csv"], [model_path(model), Path(table)])
    adapted = load_model(model).adapt(table, **options)
    adapted.save(out)

    _print_wrapped(str(adapted))
    _name_files(out, len(adapted.predictions))


def _check_csv(path: Path, inputs: list[Path]) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give --out a file name, such as {path / 'predicted.csv'}.")
    check_outputs(path.parent, [path.name], inputs)
    if path.suffix.lower() in _NOT_CSV:
        raise UserError(f"The result is written as CSV, so {path} would be misnamed. End it in .csv.")


def _print_wrapped(text: str) -> None:
    width = min(_WIDEST, shutil.get_terminal_size((_WIDEST, 24)).columns)
    for line in text.split("\n"):
        indent = min(heading.end(), width // 2) if (heading := _HEADING.match(line)) else 2
        print(textwrap.fill(line, width, subsequent_indent=" " * indent, break_on_hyphens=False))


def _name_files(folder: str, predicted_rows: int) -> None:
    if predicted_rows:
        print(f"Predictions: {Path(folder, 'predictions.csv')}")
    print(f"Model: {Path(folder, 'model.json')}")
