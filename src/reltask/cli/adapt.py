"""`reltask adapt`."""

from argparse import Namespace

from reltask.support.outputs import check_outputs
from reltask.tables.api import ADAPTED_FILES, load_model
from reltask.tables.reading.options import AdaptOptions
from reltask.tables.reading.spelling import counted
from reltask.tables.saved.location import model_path


def run(arguments: Namespace) -> None:
    out = arguments.out
    path = model_path(arguments.model)
    check_outputs(out, ADAPTED_FILES, [path, arguments.table])
    options = {name: getattr(arguments, name) for name in AdaptOptions.model_fields}
    model = load_model(path).adapt(arguments.table, **options)
    model.save(out)

    print(f"Adapted to {model.target!r} from {counted(model.labelled_rows, 'label')}.")
    print("To learn from more labels later, run this again with all of them, the old and the new.")
    for note in model.notes:
        print(f"Note: {note}")
    if len(model.predictions):
        print(f"Predictions: {out / 'predictions.csv'}")
    print(f"Model: {out / 'model.json'}")
