"""`reltask predict`."""

from argparse import Namespace
from functools import partial

from threadpoolctl import threadpool_limits

from reltask.reading.options import FileOptions
from reltask.support.csv_files import write_csv
from reltask.support.errors import UserError
from reltask.support.outputs import check_outputs, write_outputs
from reltask.tables.model_file import load_model
from reltask.tables.prediction import predict_table

_NOT_CSV = {".gz", ".json", ".parquet", ".tsv", ".xls", ".xlsx"}


def run(arguments: Namespace) -> None:
    out = arguments.out
    path = arguments.model / "model.json" if arguments.model.is_dir() else arguments.model
    inputs = [path, arguments.table]
    if out.is_dir():
        raise UserError(f"{out} is a folder. Give --out a file name, such as {out / 'predicted.csv'}.")
    check_outputs(out.parent, [out.name], inputs)
    if out.suffix.lower() in _NOT_CSV:
        raise UserError(f"Predictions are written as CSV, so {out} would be misnamed. End it in .csv.")

    model = load_model(path)
    options = FileOptions(**{name: getattr(arguments, name) for name in FileOptions.model_fields})
    with threadpool_limits(limits=1):  # as in `fit`, so that both give the same digits
        table, notes = predict_table(model, arguments.table, options, arguments.keep)
    write_outputs(out.parent, {out.name: partial(write_csv, table)}, inputs)
    for note in notes:
        print(f"Note: {note}")
    positives = (table["prediction"] == model.classes[1]).sum()
    print(f"Predicted {model.classes[1]!r} for {positives:,} of {len(table):,} rows: {out}")
