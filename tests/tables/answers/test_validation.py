"""The verdict, its folds, its baselines and its stand-ins."""

import numpy as np
import pandas as pd
import pytest
from long_tables import long_table
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from reltask import fit_table
from reltask.models.adaptive.classifier import PoolClassifier
from reltask.tables.answers import validation
from reltask.tables.answers.baselines import STRENGTHS, Baseline
from reltask.tables.answers.borrowing import t_interval
from reltask.tables.answers.held_out import OURS
from reltask.tables.answers.held_out_classes import HeldOutClasses, signal
from reltask.tables.answers.verdicts import HELPED, HURT, NO_DIFFERENCE, TOO_FEW, verdict_on
from reltask.tables.fitting import Fitted
from reltask.tables.reading.dataset import read_dataset
from reltask.tables.reading.options import TableOptions


@pytest.fixture(autouse=True)
def few_repeats(monkeypatch):
    monkeypatch.setattr(validation, "MOST_REPEATS", 2)


def gain(differences, items, labels):
    """From five folds."""
    by_model, folds = {OURS: np.zeros((1, len(labels), 2))}, (items % 5)[None]
    return t_interval(HeldOutClasses(labels, items, 0 * items, by_model, folds).mean(differences[None]), 0.9)


@pytest.mark.parametrize(("items", "target"), [(None, 0), (40, 0), (40, None)])
def test_no_model_is_tested_on_an_item_that_it_has_seen(monkeypatch, items, target):
    """x0 tells the item. The small target gets stand-ins, and shared items get a fit for each fold."""
    table = long_table(8, [1, 1, 1, 1], source_rows=40)
    table["item"] = np.arange(len(table)) % (items or len(table))
    table["x0"] = table["item"] + 0.5
    fit, adapt, log_proba, tested = PoolClassifier.fit, PoolClassifier.adapt, Fitted.predict, []

    def noting_fit(self, X, y, **given):
        self.seen = set(X[:, 0])
        return fit(self, X, y, **given)

    def noting_adapt(self, X=None, y=None, items=None):
        adapted = adapt(self, X, y, items)
        adapted.seen = self.seen | set([] if X is None else X[:, 0])
        return adapted

    def checking(self, estimator, X):
        tested.extend(X[:, 0])
        assert estimator.seen.isdisjoint(X[:, 0])
        return log_proba(self, estimator, X)

    monkeypatch.setattr(PoolClassifier, "fit", noting_fit)
    monkeypatch.setattr(PoolClassifier, "adapt", noting_adapt)
    monkeypatch.setattr(Fitted, "predict", checking)
    result = fit_table(table, target=target, all_tasks=target is None, method="hierarchical", folds=2)
    assert set(tested) >= set(table["x0"][:8])
    assert len(result.stand_ins) == (4 if target == 0 else 0)


def test_like_sources_help_a_target_with_too_many_features_for_its_rows():
    result = fit_table(long_table(80, [1] * 6, repeats=6), target=0, method="hierarchical")
    assert result.verdict == HELPED and "Use this model" in str(result)
    assert len(result.stand_ins) == 2  # its own labels settle it, so they get a single fit


def test_pooling_opposite_sources_hurts():
    assert fit_table(long_table(60, [-1, -1, -1]), target=0, method="all_together").verdict == HURT


def test_stand_ins_answer_for_a_target_too_small_for_an_interval_of_its_own():
    result = fit_table(long_table(8, [1] * 5), target=0, method="hierarchical")
    assert result.verdict == HELPED and result.comparison["own_gain_low"].isna().all()
    assert result.stand_ins["training_rows"].tolist() == [8] * 5 and (result.stand_ins["gain"] > 0.1).all()
    assert result.outlook["labels"].tolist() == [8, 16, 32, 64]
    assert result.outlook["gain"].iloc[-1] < result.outlook["gain"].iloc[0] / 2


@pytest.mark.parametrize("rows", [1, 2])
def test_a_tiny_target_with_no_stand_ins_fits_and_gets_no_verdict(rows):
    for method, sources in (("hierarchical", [1]), ("rsm", [1, 1])):
        result = fit_table(long_table(rows, sources), target=0, method=method)
        assert (result.verdict, len(result.comparison)) == (TOO_FEW, 4 * (rows > 1))


def test_a_gain_that_comes_only_from_the_classes_shares_is_not_called_help_or_no_difference():
    rng = np.random.default_rng(0)
    table = long_table(6, [0] * 12)
    result = fit_table(
        table.assign(label=rng.choice(list("abcd"), len(table), p=[0.7, 0.1, 0.1, 0.1])), target=0
    )
    assert result.comparison["gain_low"][1] > 0 and result.verdict == TOO_FEW
    assert "Nothing was learned from the columns" in str(result) and "Do not rely on" in str(result)


def test_copied_noise_is_predicted_at_chance_though_the_tasks_agree_on_it():
    rng = np.random.default_rng(0)
    own = pd.DataFrame(rng.standard_normal((50, 12))).add_prefix("x").assign(label=rng.integers(2, size=50))
    result = fit_table(pd.concat([own.assign(task=task) for task in "abcd"]), target="a", folds=3)
    assert result.verdict != HELPED and result.comparison["auc"][0] < 0.65
    assert set(result.sources["likeness"]) == {"alike"}


def test_a_class_that_only_the_target_has_is_tested_too():
    table = long_table(20, [1, 1], source_rows=60).astype({"label": str})
    table.loc[0, "label"] = "rare"
    result = fit_table(table, target=0, method="hierarchical", folds=2)
    assert np.isfinite(result.comparison["log_likelihood"]).all()


def test_the_baseline_is_scikit_learns_regression_on_its_training_rows_alone():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["good", "bad", "soup", "slow", "room"], 4)) for _ in range(80)]
    table = long_table(40, [1], source_rows=40).assign(text=texts)
    table.loc[60:, "x1"] += 2
    dataset, train, test = read_dataset(table, TableOptions(text=["text"])), np.arange(60), np.arange(60, 80)
    numbers = table.filter(regex="^x").to_numpy()
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(texts[:60]).transform(texts)
    X = np.c_[((numbers - numbers[:60].mean(0)) / numbers[:60].std(0)).clip(-5, 5), 3 * words.toarray()]
    expected = LogisticRegression(C=0.1).fit(X[train], dataset.labels[train]).predict_proba(X[test])
    found = np.exp(Baseline(dataset).predict(train, test)[STRENGTHS.index(0.1)])
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_copies_of_an_item_add_nothing_to_the_t_interval():
    differences, items = np.random.default_rng(0).normal(0.3, 1, 30), np.arange(30)
    plain = np.array(stats.ttest_1samp(differences, 0).confidence_interval(0.9))
    expected = plain.mean() + 1.5 * (plain - plain.mean())
    for copies in (1, 4):
        found = gain(*(np.tile(rows, copies) for rows in (differences, items, items % 2)))
        assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("mean", "spread", "positives", "has_signal", "verdict"),
    [
        (0.2, 0.1, 20, True, HELPED),
        (0.2, 0.1, 20, False, TOO_FEW),
        (0.01, 0.01, 20, False, NO_DIFFERENCE),
        (-0.2, 0.1, 20, True, HURT),
        (0.001, 0.02, 20, True, NO_DIFFERENCE),
        (0, 0, 20, True, NO_DIFFERENCE),
        (0.05, 1, 20, True, TOO_FEW),
        (0.2, 0.1, 2, True, TOO_FEW),
    ],
)
def test_verdicts(mean, spread, positives, has_signal, verdict):
    rows = np.arange(40)
    assert verdict_on(gain(mean + spread * (-1.0) ** rows, rows, rows < positives), has_signal) == verdict


def test_knowing_only_each_tasks_share_of_a_class_is_no_signal():
    labels, tasks = np.array([0, 0, 0, 1, 1, 0]), np.array([0, 0, 0, 0, 2, 2])
    assert signal(np.log([0.75, 0.75, 0.75, 0.25, 0.5, 0.5]), labels, tasks) == pytest.approx(0)


def test_auc_matches_scikit_learn_and_ignores_each_folds_offset():
    rng = np.random.default_rng(0)
    logits, labels = rng.integers(5, size=30), rng.integers(2, size=30)
    log_proba = np.c_[np.zeros(60), np.r_[logits, logits + 100]][None]
    rows = np.arange(60)
    found = HeldOutClasses(np.tile(labels, 2), rows, 0 * rows, {OURS: log_proba}, rows[None] // 30).auc(OURS)
    assert found.hits / found.counts == pytest.approx(roc_auc_score(labels, logits))
    assert (
        HeldOutClasses(labels, rows[:30], 0 * labels, {OURS: log_proba[:, :30]}, labels[None])
        .auc(OURS)
        .counts
        == 0
    )


def test_a_kernel_is_tested_with_what_it_learns_from_the_targets_own_rows():
    """The target's inputs lie apart from the sources', where only its own rows show the rings."""
    rng = np.random.default_rng(0)
    tasks = np.repeat(range(4), [100, 200, 200, 200])
    X = rng.standard_normal((len(tasks), 2))
    table = pd.DataFrame(X + 5 * (tasks == 0)[:, None]).add_prefix("x")
    result = fit_table(table.assign(task=tasks, label=(X**2).sum(axis=1) > 1.4), target=0, folds=3)
    assert result.comparison["accuracy"][0] > 0.85


def test_tasks_with_random_labels_form_no_groups():
    result = fit_table(long_table(5, [0] * 5, source_rows=100), all_tasks=True, folds=0)
    assert result.tasks["group"].isna().all() and "cannot tell which tasks label alike" in str(result)
