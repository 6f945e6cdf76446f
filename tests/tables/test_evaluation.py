"""After the fit: a saved threshold, `evaluate`, and what `adapt` says of its model."""

import numpy as np
import pandas as pd
import pytest
from long_tables import three_classes
from sklearn import metrics

from reltask import fit_table, load_model
from reltask.cli.main import main
from reltask.support.errors import UserError


def rare(rng, sizes, intercept=-3.0):
    tasks = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.standard_normal((len(tasks), 3))
    table = pd.DataFrame(X).add_prefix("x").assign(task=tasks)
    return table.assign(label=X[:, 0] - 0.6 * X[:, 1] + intercept > rng.logistic(size=len(tasks)))


FRESH = rare(np.random.default_rng(1), [6000])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    result = fit_table(rare(np.random.default_rng(0), [60, *[500] * 6]), target=0, recall=0.8)
    result.save(folder := tmp_path_factory.mktemp("saved"))
    return result, folder


def test_a_saved_threshold_catches_the_wanted_share_where_a_half_catches_next_to_none(saved):
    result, folder = saved
    model = load_model(folder)
    said = result.thresholds.set_index("threshold").loc[model.threshold]
    recall = metrics.recall_score(FRESH["label"], model.predict(FRESH)["prediction"])
    assert said["recall_low"] < recall < said["recall_high"] and said["recall"] >= 0.8 and recall > 0.7
    assert metrics.recall_score(FRESH["label"], model.predict(FRESH, threshold=0.5)["prediction"]) < 0.1


def test_evaluate_gives_scikit_learns_scores(saved):
    model = load_model(saved[1])
    predicted, truth = model.predict(FRESH), FRESH["label"]
    ours, guess = (row for _, row in model.evaluate(FRESH).iterrows())
    expected = {
        "log_likelihood": -metrics.log_loss(truth, predicted["probability"]),
        "accuracy": metrics.accuracy_score(truth, predicted["prediction"]),
        "auc": metrics.roc_auc_score(truth, predicted["probability"]),
        "brier": metrics.brier_score_loss(truth, predicted["probability"]),
        "recall": metrics.recall_score(truth, predicted["prediction"]),
        "precision": metrics.precision_score(truth, predicted["prediction"]),
    }
    assert ours[list(expected)].to_dict() == pytest.approx(expected)
    assert guess["accuracy"] == pytest.approx(1 - truth.mean())
    assert guess["log_likelihood"] == pytest.approx(
        -metrics.log_loss(truth, np.full(len(truth), truth.mean()))
    )


@pytest.mark.parametrize(("n_patients", "visits"), [(150, 1), (150, 5), (1500, 1)])
def test_its_intervals_hold_the_scores_of_all_fresh_rows_also_with_repeated_visits(saved, n_patients, visits):
    model, rng = load_model(saved[1]), np.random.default_rng(2)
    model._model = model._model.changed(item_column="item")
    everyone = rare(rng, [60_000]).rename_axis("item").reset_index()
    truth, held = model.evaluate(everyone).iloc[0], []
    for _ in range(40):
        patients = everyone.sample(n_patients, random_state=rng)
        found = model.evaluate(patients.loc[patients.index.repeat(visits)]).iloc[0]
        for name in ("log_likelihood", "accuracy", "auc", "brier", "recall", "precision"):
            held.append(found[f"{name}_low"] <= truth[name] <= found[f"{name}_high"])
    assert 0.9 <= np.mean(held) <= 0.995


def test_the_command_scores_only_the_models_task_and_rows_with_a_label(saved, tmp_path, capsys):
    table = rare(np.random.default_rng(3), [300, 50]).astype({"label": object})
    table.loc[:9, "label"] = None
    table.to_csv(path := tmp_path / "fresh.csv", index=False, sep=";")
    assert main(["evaluate", str(saved[1]), str(path), "--out", str(tmp_path / "scores.csv")]) == 0
    said, scores = " ".join(capsys.readouterr().out.split()), pd.read_csv(tmp_path / "scores.csv")
    assert f"On 290 labelled rows, the model has an accuracy of {scores['accuracy'][0]:.0%}" in said
    assert f"is no less accurate: it gets {scores['accuracy'][1]:.0%}" in said
    assert "50 rows of other tasks" in said and "10 rows with no label" in said
    assert load_model(saved[1]).evaluate(path, target=1)["rows"][0] == 50


def test_evaluate_names_what_is_missing(saved):
    model = load_model(saved[1])
    with pytest.raises(UserError, match="no column 'label'"):
        model.evaluate(FRESH.drop(columns="label"))
    with pytest.raises(UserError, match="No row has a label"):
        model.evaluate(FRESH.assign(label=None))
    with pytest.raises(UserError, match="none of the model's classes"):
        model.evaluate(FRESH.assign(label="perhaps"))
    assert "nan" not in model.evaluate(FRESH[:1]).attrs["summary"]


def test_a_new_site_gets_its_own_threshold_and_scores_that_fresh_rows_bear_out(saved):
    site = rare(np.random.default_rng(4), [6200], intercept=-1.0).assign(task="site")
    adapted = load_model(saved[1]).adapt(site[:200])
    said, true = adapted.scores.iloc[0], adapted.evaluate(site[200:]).iloc[0]
    assert adapted.threshold > 2 * saved[0].model.threshold and true["recall"] == pytest.approx(0.8, abs=0.1)
    for name in ("log_likelihood", "accuracy", "auc", "recall"):
        assert said[f"{name}_low"] <= true[name] <= said[f"{name}_high"]
    assert f"it has an accuracy of {said['accuracy']:.0%}" in str(adapted)


def test_a_recall_needs_two_classes_and_held_out_rows():
    with pytest.raises(UserError, match="--recall needs a model of two classes"):
        fit_table(three_classes(), target=0, recall=0.8)
    with pytest.raises(UserError, match="--folds 0"):
        fit_table(FRESH, target=0, recall=0.8, folds=0)
    with pytest.raises(UserError, match="recall: Input should be less than 1"):
        fit_table(FRESH, target=0, recall=80)
