import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from reltask.reading.dataset import read_dataset
from reltask.reading.options import TableOptions
from reltask.tables import fitting
from reltask.tables.study import study_table
from reltask.tables.validation import HELPED, HURT, NO_DIFFERENCE, TOO_FEW, auc_within_folds, gain, splits

WEIGHTS = np.array([2.0, -2.0, 1.5, 1.0, -1.0, 0.0, 1.0, -1.5])


def table(path, target_rows, signs, weights=WEIGHTS):
    """Sources of 150 rows whose weights are the target's times `signs`. Feature x0 is in units of 1/100."""
    rng = np.random.default_rng(1)
    tasks = np.repeat(np.arange(1 + len(signs)), [target_rows] + [150] * len(signs))
    X = rng.standard_normal((len(tasks), len(weights)))
    labels = X @ weights * np.array([1, *signs])[tasks] > rng.logistic(size=len(tasks))
    X[:, 0] *= 100
    frame = (
        pd.DataFrame(X).add_prefix("x").assign(task=tasks, label=labels, item=rng.integers(40, size=len(X)))
    )
    frame.to_csv(path / "table.csv", index=False)
    return path / "table.csv"


def study(path, method="adaptive", folds=5):
    options = TableOptions(ignore=["item"])
    return study_table(read_dataset(path, options), options, "0", method, folds, seed=0, progress=False)


def test_no_item_stands_on_both_sides_and_each_target_row_is_held_out_once(tmp_path):
    dataset = read_dataset(table(tmp_path, 60, [1, 1]), TableOptions(item="item"))
    folds = list(splits(dataset, 0, 5, seed=0))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(60))
    for train, test in folds:
        held_out = set(dataset.item_names[test])
        assert train.tolist() == [row for row, item in enumerate(dataset.item_names) if item not in held_out]


def test_preprocessing_never_sees_a_held_out_row(tmp_path, monkeypatch):
    seen, fit_encoders = [], fitting.fit_encoders
    monkeypatch.setattr(
        fitting, "fit_encoders", lambda *given, **how: seen.append(given[1]) or fit_encoders(*given, **how)
    )
    study(table(tmp_path, 20, [1]), "single_task")
    assert [np.count_nonzero(rows < 20) for rows in seen] == [20] + [16] * 5


def test_relevant_sources_help_and_are_found(tmp_path):
    found = study(table(tmp_path, 40, [1, -1, 1, -1, 1]))
    assert min(own.mean for own in found.validation.gains) > 0.05
    assert set(found.sources["source"][:3]) == {"1", "3", "5"}
    by_task = found.rows.groupby("task")["relevance"].mean()
    assert by_task[["1", "3", "5"]].min() > 0.7 > 0.3 > by_task[["2", "4"]].max()
    learned = found.coefficients.set_index("feature").sort_index()
    truth = WEIGHTS / [100, *[1] * 7]
    assert ((learned["coefficient_low"] < truth) & (truth < learned["coefficient_high"])).sum() >= 7
    assert learned["coefficient_low"]["x0"] > 0 > learned["coefficient_high"]["x1"]


def test_like_sources_help_a_target_with_too_many_features_for_its_rows(tmp_path):
    assert study(table(tmp_path, 120, [1] * 8, np.tile(WEIGHTS, 8)), "hierarchical").verdict == HELPED


def test_pooling_opposite_sources_hurts(tmp_path):
    assert study(table(tmp_path, 60, [-1, -1, -1]), "all_together").verdict == HURT


@pytest.mark.parametrize(("rows", "folds"), [(1, None), (2, 2), (8, 5)])
def test_tiny_target_fits_and_gets_no_verdict(tmp_path, rows, folds):
    found = study(table(tmp_path, rows, [1, 1]), "hierarchical")
    assert found.verdict == TOO_FEW
    assert (found.validation and found.validation.folds) == folds


def test_interval_is_a_widened_t_interval_and_copies_of_an_item_add_nothing():
    differences, items = np.random.default_rng(0).normal(0.3, 1, 30), np.arange(30)
    plain = np.array(stats.ttest_1samp(differences, 0).confidence_interval())
    expected = plain.mean() + 1.5 * (plain - plain.mean())
    for copies in (1, 4):
        found = gain("pooled", *(np.tile(rows, copies) for rows in (differences, items, items % 2)), folds=5)
        assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("mean", "spread", "positives", "verdict"),
    [
        (0.2, 0.1, 20, HELPED),
        (-0.2, 0.1, 20, HURT),
        (0.001, 0.02, 20, NO_DIFFERENCE),
        (0, 0, 20, NO_DIFFERENCE),
        (0.05, 1, 20, TOO_FEW),
        (0.2, 0.1, 2, TOO_FEW),
    ],
)
def test_verdicts(mean, spread, positives, verdict):
    rows = np.arange(40)
    assert gain("pooled", mean + spread * (-1.0) ** rows, rows, rows < positives, 5).verdict == verdict


def test_auc_matches_scikit_learn_and_ignores_each_folds_offset():
    rng = np.random.default_rng(0)
    logits, labels = rng.integers(5, size=30), rng.integers(2, size=30)
    twice = np.r_[logits, logits + 100], np.tile(labels, 2), np.repeat([0, 1], 30)
    assert auc_within_folds(*twice) == pytest.approx(roc_auc_score(labels, logits))
    assert np.isnan(auc_within_folds(logits, labels, labels))
