"""`kind: table`."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.naive_bayes import GaussianNB

from reltask import HierarchicalClassifier
from reltask.study.fitting import regression
from reltask.study.fitting.classification import score
from reltask.study.problems.base import Seeds
from reltask.study.problems.table import TableSettings, generate
from reltask.support.errors import UserError


@pytest.fixture
def frame():
    """Five tasks that label the same 40 items, and a tiny one. `line` tells which row a row of X was."""
    rng = np.random.default_rng(0)
    tasks = np.repeat(["007", "NA", "b", "c", "d", "tiny"], [80] * 5 + [3])
    rows = np.arange(len(tasks))
    labels = np.where(rows % 80 == 79, "", rng.choice(["yes", "no"], len(rows)))
    gappy = np.where(rows % 3, rng.standard_normal(len(rows)), np.nan)
    return pd.DataFrame({"task": tasks, "label": labels, "item": rows % 40, "line": rows + 0.5, "x": gappy})


@pytest.fixture
def problems(tmp_path, frame):
    frame.to_csv(tmp_path / "table.csv", index=False)

    def problems(replicates=range(3), **settings):
        seeds = [Seeds(1, "mine", "domain", replicate) for replicate in replicates]
        return list(generate(TableSettings(path=str(tmp_path / "table.csv"), **settings), seeds, {}))

    return problems


def rows_of(frame, X):
    return frame.iloc[X[:, 0].astype(int)]


def test_split_and_preprocessing(frame, problems):
    for problem in problems(target="007", target_rows=11, ignore=["item"]):
        train, test = rows_of(frame, problem["X"]), rows_of(frame, problem["X_test"])
        assert np.bincount(problem["tasks"]).tolist() == [11, 79, 79, 79, 79, 3]
        assert problem["task_names"][problem["tasks"]].tolist() == train["task"].tolist()
        assert sorted([*train.index[:11], *test.index]) == list(range(79))
        assert (problem["y"] == (train["label"] == "yes")).all()
        assert (problem["y_test"] == (test["label"] == "yes")).all()
        np.testing.assert_allclose(problem["X_test"][test["x"].isna(), 1], train["x"].mean())


def test_no_item_stands_on_both_sides_and_the_sources_keep_half(frame, problems):
    for problem in problems(target="NA", target_rows=11, item="item"):
        train, test = rows_of(frame, problem["X"]), rows_of(frame, problem["X_test"])
        assert set(train["item"]).isdisjoint(test["item"])
        assert len(test) >= 30 and (train["task"] == "b").sum() >= 40
        assert (problem["tasks"] == 0).sum() == 11


def test_random_targets_and_caps(problems):
    drawn = problems(range(30), ignore=["item"], sources=2, source_rows=7, test_rows=9)
    assert {str(problem["task_names"][0]) for problem in drawn} == {"007", "NA", "b", "c", "d"}
    for problem in drawn:
        sizes = np.bincount(problem["tasks"])
        assert (len(sizes), sizes[0], sizes[1:].max(), len(problem["y_test"])) == (3, 20, 7, 9)
    assert set(problems(sources=0)[0]["tasks"]) == {0}


def test_a_replicate_depends_on_its_own_seeds_alone(problems):
    first, _, third = problems()
    np.testing.assert_equal(problems([2])[0], third)
    assert first["rows"].tolist() != third["rows"].tolist()
    assert all(array.dtype != object for array in first.values())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "O07"}, r"table\.csv: .*Did you mean '007'"),
        ({"target": "tiny"}, "'tiny' has 3 labelled rows"),
        ({"target_rows": 79}, "largest task has 79"),
        ({"text": ["label"]}, "both `label:` and `text:`"),
    ],
)
def test_refusals(problems, settings, message):
    with pytest.raises(UserError, match=message):
        problems(**settings)


def test_copies_stay_on_one_side_and_the_note_reaches_the_problem(tmp_path):
    rng = np.random.default_rng(0)
    own = pd.DataFrame(rng.standard_normal((60, 4))).add_prefix("x").assign(label=rng.integers(2, size=60))
    pd.concat([own.assign(task=task) for task in "ab"]).to_csv(tmp_path / "copies.csv", index=False)
    [problem] = generate(
        TableSettings(path=str(tmp_path / "copies.csv"), target="a"), [Seeds(1, "e", "d", 0)], {}
    )
    assert set(problem["X"][:, 0]).isdisjoint(problem["X_test"][:, 0]) and (problem["tasks"] == 1).any()
    assert "120 rows have a copy" in " ".join(problem["notes"])


def test_reading_the_config_needs_no_slow_import():
    code = (
        "import sys, reltask.study.problems.table; print({'pandas', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_method_gets_the_full_features_if_it_can_take_them(tmp_path):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"word{number}" for number in rng.integers(200, size=8)) for _ in range(300)]
    rows = pd.DataFrame({"task": list("abc") * 100, "label": rng.integers(2, size=300), "text": texts})
    rows.to_csv(tmp_path / "texts.csv", index=False)
    settings = TableSettings(path=str(tmp_path / "texts.csv"), text=["text"])
    [problem] = generate(settings, [Seeds(1, "e", "d", 0)], {})
    methods = [HierarchicalClassifier(0), LogisticRegression(), RandomForestClassifier(3), GaussianNB()]
    *full, compact = (score(method, problem, None)["features"] for method in methods)
    assert set(full) == {problem["X"].shape[1]} and compact == 50 < problem["X"].shape[1]
    assert "replicates are not independent" in " ".join(problem["notes"])


def test_numbers_need_their_outcome_named_and_get_scikit_learns_scores(tmp_path, frame, problems):
    labels = frame["line"] / 100 + np.random.default_rng(1).standard_normal(len(frame))
    frame.assign(label=labels).to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(UserError, match="Say so with `outcome: number`"):
        problems()
    [problem] = problems([0], outcome="number")
    np.testing.assert_allclose(problem["y_test"], labels[problem["test_rows"] - 1])
    scores = regression.score(estimator := LinearRegression(), problem, "pooled")
    truth, predicted = problem["y_test"], estimator.predict(problem["X_test"])
    assert (scores["r2"], scores["rmse"]) == pytest.approx(
        (r2_score(truth, predicted), root_mean_squared_error(truth, predicted))
    )
    assert "takes classes" in regression.unsuitable(HierarchicalClassifier, None)
