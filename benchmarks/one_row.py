"""The time to predict one row from a loaded model, beside LightGBM's on the same row.

python benchmarks/one_row.py
"""

import tempfile
import timeit
from pathlib import Path

import lightgbm
import pandas as pd

import reltask

EXAMPLE = Path(__file__).parents[1] / "examples/clinics.csv"


def milliseconds(call):
    return 1000 * min(timeit.repeat(call, number=50, repeat=10)) / 50


if __name__ == "__main__":
    table = pd.read_csv(EXAMPLE).dropna(subset="readmitted")
    result = reltask.fit_table(
        table, task="clinic", label="readmitted", item="patient", target="harbour", folds=0
    )
    with tempfile.TemporaryDirectory() as folder:
        result.save(folder)
        model = reltask.load_model(folder)

    features = table.drop(columns=["patient", "readmitted"])
    features = features.astype(dict.fromkeys(features.select_dtypes("str"), "category"))
    options = {"objective": "binary", "num_threads": 1, "verbose": -1}
    trees = lightgbm.train(options, lightgbm.Dataset(features, table["readmitted"] == "yes"))

    row, values, their_row = table[:1], table.iloc[0].to_dict(), features[:1]
    theirs = milliseconds(lambda: trees.predict(their_row, num_threads=1))
    for form, given in (("DataFrame", row), ("dict", values)):
        ours = milliseconds(lambda given=given: model.predict(given))
        print(f"{form}: {ours:.2f} ms, {ours / theirs:.1f} times LightGBM's {theirs:.2f} ms")
