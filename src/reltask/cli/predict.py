"""`reltask predict`."""

from argparse import Namespace
from functools import partial

from reltask.support.csv_files import write_csv
from reltask.support.errors import UserError
from reltask.support.outputs import check_outputs, write_outputs
from reltask.tables.api import load_model
from reltask.tables.reading.options import PredictOptions
from reltask.tables.saved.location import model_path

_NOT_CSV = {".dta", ".gz", ".json", ".parquet", ".tsv", ".xls", ".xlsx"}


def run(arguments: Namespace) -> None:
    out = arguments.out
    path = model_path(arguments.model)
    inputs = [path, arguments.table]
    if out.is_dir():
        raise UserError(f"{out} is a folder. Give --out a file name, such as {out / 'predicted.csv'}.")
    check_outputs(out.parent, [out.name], inputs)
    if out.suffix.lower() in _NOT_CSV:
        raise UserError(f"Predictions are written as CSV, so {out} would be misnamed. End it in .csv.")

    model = load_model(path)
    options = {name: getattr(arguments, name) for name in PredictOptions.model_fields}
    table = model.predict(arguments.table, keep=arguments.keep, **options)
    write_outputs(out.parent, {out.name: partial(write_csv, table)}, inputs)
    for note in table.attrs["notes"]:
        print(f"Note: {note}")
    counts = table["prediction"].value_counts()
    shown = model.classes[1:] if len(model.classes) == 2 else counts.index[:5]
    predicted = ", ".join(f"{name!r} for {counts.get(name, 0):,}" for name in shown)
    print(f"Predicted {predicted} of {len(table):,} rows: {out}")
