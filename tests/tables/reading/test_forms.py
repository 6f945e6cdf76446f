"""A model fitted on a table in one form predicts the same from any other."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reltask.cli.main import main

FORMS = {
    "plain.csv": lambda table, path: table.to_csv(path, index=False),
    "zipped.csv.gz": lambda table, path: table.to_csv(path, na_rep="NA"),
    "german.csv": lambda table, path: table.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "unicode.tsv": lambda table, path: table.to_csv(path, sep="\t", encoding="utf-16", na_rep="#NULL!"),
    "r.txt": lambda table, path: table.to_csv(path, sep=" ", index_label=False, na_rep="NA"),
    "spelled.csv": lambda table, path: table.assign(
        smoker=np.where(table["smoker"], "Yes", "No"),
        price=[f"${price:,}" for price in table["price"]],
        share=[f"{round(100 * share)}%" for share in table["share"]],
        town=table["town"].str.upper(),
    ).to_csv(path, index=False, na_rep="UNK"),
    "coded.csv": lambda table, path: table.astype({"smoker": int}).fillna({"dose": -999}).to_csv(path),
    "typed.parquet": lambda table, path: table.astype({"wait": "m8[ms]", "town": "category"}).to_parquet(
        path
    ),
    "book.xlsx": lambda table, path: table.astype({"wait": str}).to_excel(path),
}


def generated(seed):
    rng, rows = np.random.default_rng(seed), 40
    return pd.DataFrame(
        {
            "task": np.resize(["a", "b"], rows),
            "label": np.resize([0, 0, 1], rows),
            "dose": np.where(
                rng.random(rows) < 0.2, np.nan, rng.uniform(1, 9, rows).round(rng.integers(1, 5))
            ),
            "price": rng.integers(100, 9000, rows) + 0.25,
            "share": rng.integers(100, size=rows) / 100,
            "smoker": rng.permutation(rows) < 15,
            "town": rng.choice(["Genève", "Le Locle", "Bern", None], rows),
            "wait": pd.to_timedelta(rng.integers(200_000, size=rows), unit="s"),
            "note": [
                " ".join(rng.choice(["good", "bad,", "très", '"slow"', "soup"], 5)) for _ in range(rows)
            ],
        }
    )


def probabilities(folder, fitted, new, *options):
    quick = ["--target", "a", "--folds", "0"]
    assert main(["fit", str(folder / fitted), *quick, *options, "--out", str(folder / "fit")]) == 0
    codes = ["--missing", "-999"] if new == "coded.csv" else []  # which the fit may not have seen
    if main(["predict", str(folder / "fit"), str(folder / new), *codes, "--out", str(folder / "new.out")]):
        return None
    return pd.read_csv(folder / "new.out")["probability"].tolist()


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 1000), st.permutations(list(FORMS)))
def test_any_two_forms_give_the_same_probabilities(tmp_path_factory, seed, forms):
    folder, (fitted, new) = tmp_path_factory.mktemp("forms"), forms[:2]
    for form in (fitted, new, "plain.csv"):
        FORMS[form](generated(seed), folder / form)
    expected = probabilities(folder, "plain.csv", "plain.csv")
    assert np.ptp(expected) > 0.01
    assert probabilities(folder, fitted, new) == pytest.approx(expected, abs=1e-9)


def write(folder, name, values, separator=",", encoding="utf-8"):
    labels = np.arange(len(values)) >= len(values) / 2
    table = pd.DataFrame({"task": np.resize(["a", "b"], len(values)), "label": labels, "x": values})
    table.to_csv(folder / name, sep=separator, index=False, encoding=encoding)


POINTS = ["1.100", "2.200", "4.400", "3.300", "7.700", "9.900"]
WHOLE = [own.replace(".", "") for own in POINTS]


@pytest.mark.parametrize(
    ("fitted", "options", "new"),
    [
        ((POINTS, "\t"), ["--decimal", ","], (POINTS, "\t")),
        ((POINTS, "\t"), ["--decimal", ","], (POINTS, ",")),
        ((WHOLE, ","), [], (POINTS, ";")),
        (([own.replace(".", ",") for own in POINTS], ";"), ["--decimal", ","], (POINTS, ",")),
        (([*WHOLE, "refused"],), ["--missing", "refused"], ([*WHOLE, "Refused"],)),
        (([*WHOLE, "-999"],), [], ([*WHOLE, "-999.0"],)),
        (([*"дддннн"], ",", "cp1251"), ["--encoding", "cp1251"], ([*"дддннн"], ",", "cp1251")),
        (([*"дддннн"], ",", "cp1251"), ["--encoding", "cp1251"], ([*"дддннн"], ",", "utf-8")),
    ],
)
def test_predict_remembers_what_fit_understood(tmp_path, fitted, options, new):
    write(tmp_path, "fitted.csv", *fitted)
    write(tmp_path, "new.csv", *new)
    found = probabilities(tmp_path, "fitted.csv", "new.csv", *options)
    assert found[0] < 0.5 < found[5]
    assert found == probabilities(tmp_path, "fitted.csv", "fitted.csv", *options)


@pytest.mark.parametrize(
    ("fitted", "new", "message"),
    [
        ("{} kg", "{} lb", "is in 'lb', but the model was fitted on 'kg'"),
        ("{}%", "{}", "% signs in only one"),
        ("{}", "{}%", "% signs in only one"),
        ("0:{}:00", "{}", "durations such as"),
    ],
)
def test_another_unit_is_refused(tmp_path, capsys, fitted, new, message):
    for name, form in (("fitted.csv", fitted), ("new.csv", new)):
        write(tmp_path, name, [form.format(value) for value in (11, 22, 44, 33, 55, 50)])
    assert probabilities(tmp_path, "fitted.csv", "new.csv") is None
    assert message in capsys.readouterr().err
