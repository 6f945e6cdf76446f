"""Numeric outcomes, from the file to the page."""

import json
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from planted_numbers import WORLDS, answers_right, plant

from reltask import fit_table, load_model
from reltask.cli.main import main
from reltask.support.errors import UserError
from reltask.tables.options import METHODS
from reltask.tables.reading.dataset import read_dataset
from reltask.tables.reading.options import TableOptions


def stays(seed=0, sizes=(30, 150, 150, 150, 150)):
    rng = np.random.default_rng(seed)
    tasks = np.repeat(list("abcde")[: len(sizes)], sizes)
    table = pd.DataFrame({"task": tasks, "age": rng.integers(20, 90, len(tasks))})
    table["ward"] = rng.choice(["chest", "stroke"], len(table))
    log_days = 0.5 + table["age"] / 50 + 0.5 * (table["ward"] == "stroke") + rng.normal(0, 0.3, len(table))
    return table.assign(label=np.exp(log_days).round(2))


TABLE, FRESH = stays(), stays(1, [2000])


def read(table, **options):
    return read_dataset(table, TableOptions(**options))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    table = TABLE.assign(label=TABLE["label"].mask(TABLE.index < 5).mask(TABLE.index == 100, 480.25))
    result = fit_table(table, target="a", all_tasks=True)
    result.save(folder := tmp_path_factory.mktemp("stays"))
    return result, folder


def test_which_kind_a_label_is():
    def with_values(count, **options):
        return read(
            TABLE.assign(label=np.random.default_rng(1).integers(count, size=len(TABLE)) + 100), **options
        )

    assert with_values(101).outcome == with_values(5, outcome="number").outcome == "number"
    assert with_values(20).outcome == with_values(45, outcome="class").outcome == "class"
    assert with_values(150, positive="100").classes == ("not 100", "100")
    with pytest.raises(UserError, match=r"45 different numbers.*--outcome number.*--outcome class"):
        with_values(45)
    assert len(read(TABLE.assign(label=[f"code {row % 45}" for row in TABLE.index])).classes) == 45


@pytest.mark.parametrize(
    ("separator", "written", "factor"),
    [
        (";", lambda value: f"{value}".replace(".", ","), 1),
        (",", lambda value: f"{value} days", 1),
        ("\t", lambda value: f"${1000 * value:,.2f}", 1000),
        (",", lambda value: f"{value}%", 0.01),
    ],
)
def test_labels_are_read_as_any_numbers_by_every_command(tmp_path, separator, written, factor):
    def file(name, table, gaps):
        cells = [*gaps, *map(written, table["label"][len(gaps) :])]
        table.assign(label=cells).to_csv(tmp_path / name, sep=separator, index=False)
        return tmp_path / name

    result = fit_table(file("fit.csv", TABLE, ["NA", "", "refused"]), target="a", folds=0, missing="refused")
    np.testing.assert_allclose(result.rows["label"], factor * TABLE["label"].mask(TABLE.index < 3))
    fresh = file("fresh.csv", FRESH, ["refused"])
    errors = result.model.predict(FRESH)["prediction"] - factor * FRESH["label"]
    assert result.model.evaluate(fresh)["rmse"][0] == pytest.approx(np.sqrt(np.mean(errors[1:] ** 2)))
    assert result.model.adapt(fresh, trust="task").labelled_rows == len(FRESH) - 1


def test_a_missing_code_is_no_label_and_a_new_one_is_a_question():
    coded = TABLE.assign(label=TABLE["label"].mask(TABLE.index % 50 == 0, -999))
    result = fit_table(coded, target="a", folds=0)
    assert result.rows["label"].isna().sum() == 13 and len(result.predictions) == 1
    assert result.model.evaluate(coded)["rows"][0] == 29
    with pytest.raises(UserError, match="--missing 'label=9999'"):
        result.model.evaluate(FRESH.assign(label=FRESH["label"].mask(FRESH.index < 9, 9999)))


def test_a_column_for_each_task_and_typed_durations_are_numbers_too():
    wide = (
        FRESH[:200]
        .drop(columns=["task", "label"])
        .assign(first=FRESH["label"], second=FRESH["label"][::2] + 1)
    )
    dataset = read(wide, task_columns=["first", "second"])
    assert dataset.numbers[dataset.tasks == 1].tolist() == (FRESH["label"][:200:2] + 1).tolist()
    seconds = read(TABLE.assign(label=pd.to_timedelta(TABLE["label"], "D"))).numbers
    np.testing.assert_allclose(seconds, 86400 * TABLE["label"])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        *((TABLE, {"method": method}, f"method {method} takes classes") for method in list(METHODS)[1:]),
        (TABLE, {"recall": 0.8}, "--recall needs a model of two classes, and this one predicts a number"),
        (TABLE, {"outcome": "number", "positive": 3}, "--positive names a class"),
        (TABLE.assign(label=TABLE["ward"]), {"outcome": "number"}, "say --outcome class"),
        (TABLE.assign(label=4.5), {"outcome": "number"}, "two different numbers"),
        (TABLE.assign(hours=24 * TABLE["label"]), {}, "'hours' gives the label away"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(UserError, match=message):
        fit_table(table, target="a", **options)


def test_the_saved_model_predicts_the_expected_value_with_an_interval(saved, tmp_path, capsys):
    result, folder = saved
    FRESH.to_csv(tmp_path / "new.csv", index=False)
    assert main(["predict", str(folder), str(tmp_path / "new.csv"), "--out", str(tmp_path / "out.csv")]) == 0
    predicted = pd.read_csv(tmp_path / "out.csv", float_precision="round_trip")
    assert predicted.columns.tolist() == ["row", "task", "prediction", "low", "high"]
    assert predicted["prediction"].tolist() == result.model.predict(FRESH)["prediction"].tolist()
    assert predicted["prediction"].mean() == pytest.approx(FRESH["label"].mean(), rel=0.1)
    assert 0.85 < FRESH["label"].between(predicted["low"], predicted["high"]).mean() < 0.95
    assert "Predicted 2,000 rows" in capsys.readouterr().out
    with pytest.raises(UserError, match="predicts a number"):
        result.model.predict(FRESH, threshold=0.5)
    with pytest.raises(UserError, match="moves the predictions"):
        result.model.predict(FRESH.assign(age=12 * FRESH["age"]))


def test_a_new_site_with_longer_stays_adapts_and_says_how_well(saved, tmp_path):
    site = FRESH.assign(task="island", label=2 * FRESH["label"])
    adapted = load_model(saved[1]).adapt(site[:40])
    adapted.save(tmp_path)
    said, true = adapted.scores.iloc[0], load_model(tmp_path).evaluate(site[40:]).iloc[0]
    assert said["rmse_low"] < true["rmse"] < said["rmse_high"] and 0.8 < true["coverage"] < 0.97
    assert true["rmse"] < 0.7 * load_model(saved[1]).evaluate(site[40:])["rmse"][0]


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_says_what_the_files_hold_and_shows_no_ones_value(visit, saved, width):
    result, folder = saved
    page = visit(folder / "report.html", width=width)
    text = " ".join(page.locator("main").inner_text().split())
    ours, alone, _, guess = (row for _, row in pd.read_csv(folder / "comparison.csv").iterrows())
    assert "is {gain:+.3f} (90% interval {gain_low:+.3f} to {gain_high:+.3f})".format(**alone) in text
    assert (
        "typical error of {rmse:.3g} (95% interval {rmse_low:.3g} to {rmse_high:.3g})".format(**ours) in text
    )
    assert f"guessing the mean has {guess['rmse']:.3g}" in text
    top = result.coefficients.iloc[0]
    assert f"that of {top['change']}, which changes the label by {top['difference']:.3g}" in text
    assert sum(map(int, page.locator("#scatter title").all_text_contents())) == 25
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert {"nan", "nan%", "None", "<NA>", "odds"}.isdisjoint(text.split())

    assert result.rows["doubtful"][100] and result.rows["suggested_label"][100] < 20 and "too high" in text
    assert "480.25" not in result.report + result.model.to_json()
    unit = json.loads(result.model.to_json())["scale"]["unit"]  # a tenth of the median label
    assert unit == float(f"{unit:.0e}")


@pytest.mark.parametrize("target_rows", [0, 1, 3])
def test_a_target_with_next_to_no_labels_gets_a_page_and_predictions(target_rows):
    result = fit_table(
        TABLE.assign(label=TABLE["label"].mask(TABLE.index.isin(range(target_rows, 30)))), target="a"
    )
    assert "nan" not in str(result) and "typical error" in result.report
    errors = result.predictions["prediction"] - TABLE["label"][target_rows:30].to_numpy()
    assert errors.std() < 0.8 * TABLE["label"].std()


def test_words_predict_a_number():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["good", "bad", "soup", "room", "staff", "bill"], 5)) for _ in range(300)]
    stars = [3 + text.count("good") - text.count("bad") + rng.normal(0, 0.3) for text in texts]
    result = fit_table(
        pd.DataFrame({"task": [0, 1, 2] * 100, "label": stars, "text": texts}), target=0, folds=2
    )
    found = result.coefficients.set_index("feature")["difference"]
    assert found["text has good"] > 0.3 > -0.3 > found["text has bad"] and "leans on most" in result.report


def test_error_rates():
    """Small tables of every world, and two large ones."""
    found = defaultdict(list)
    cases = [*((world, 6, 100) for world in WORLDS for _ in range(5)), ("same", 16, 800), ("skewed", 16, 800)]
    for seed, (world, *size) in enumerate(cases):
        for question, answers in answers_right(
            plant(np.random.default_rng(seed), world, *size), world
        ).items():
            found[question] += list(answers)
    rates = {question: np.mean(answers) for question, answers in found.items()}
    assert 0.87 <= rates["labels within the 90% interval"] <= 0.93 and rates["gain covered"] >= 0.8
    for question in ("scores covered", "effects covered", "wild labels doubted"):
        assert rates[question] >= 0.9, question
    for question in ("verdict", "likeness"):
        assert rates[f"wrong {question}"] <= 0.05, question
    for question in ("false groups", "false conflict", "false clearest effect", "noise trusted"):
        assert rates[question] == 0, question
    assert rates["right labels doubted"] < 0.005 and rates["likeness told"] > 0.5
