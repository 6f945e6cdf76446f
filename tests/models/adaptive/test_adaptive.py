import numpy as np
import pytest
from scipy.special import log_expit
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from worlds import training_rows, world

from reltask import AdaptiveTransferClassifier, HierarchicalClassifier, SingleTaskClassifier
from reltask.models.adaptive.pool import search

NOTHING_RELEVANT = {"relevance": 0.0, "spread": 1.0}


def fit(problem, **parameters):
    return AdaptiveTransferClassifier(0, random_state=0, **parameters).fit(*training_rows(problem))


def score(model, problem):
    log_proba = model.predict_log_proba(problem["X_test"])
    return log_proba[np.arange(len(log_proba)), problem["y_test"]].mean()


def bound(problem):
    return log_expit((2 * problem["y_test"] - 1) * problem["true_logits"]).mean()


def true_shares(problem):
    return (np.bincount(problem["tasks"], problem["relevant"]) / np.bincount(problem["tasks"]))[1:]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"spread": 1.0},
        {"drift": 1.0},
        {"spread": 1.0, "flipped": 0.33},
        {"drift": 1.0, "weight_norm": 3.0},
    ],
    ids=str,
)
def test_ten_target_rows_come_near_the_generating_model(settings):
    problems = [world(replicate, **settings) for replicate in range(12)]
    assert np.median([bound(problem) - score(fit(problem), problem) for problem in problems]) < 0.05


@pytest.mark.parametrize("settings", [NOTHING_RELEVANT, {"relevance": 1.0, "flipped": 1.0}], ids=str)
def test_irrelevant_sources_do_no_harm_and_are_reported(settings):
    gains, no_transfer = [], []
    for problem in (world(replicate, target_rows=20, **settings) for replicate in range(12)):
        model, alone = fit(problem), SingleTaskClassifier(0, random_state=0).fit(*training_rows(problem))
        gains.append(score(model, problem) - score(alone, problem))
        no_transfer.append(model.no_transfer_probability_)
    assert np.mean(gains) > -0.02
    assert np.mean(no_transfer) > 0.7


def test_near_sources_serve_it_as_well_as_they_serve_the_hierarchical_model():
    gains = []
    for problem in (world(replicate, relevance=1.0, deviation=0.35) for replicate in range(10)):
        gains.append(
            score(fit(problem), problem)
            - score(HierarchicalClassifier(0).fit(*training_rows(problem)), problem)
        )
    assert np.mean(gains) > -0.015


def test_learns_a_base_rate_of_the_targets_own():
    rng = np.random.default_rng(0)
    tasks = np.repeat(np.arange(7), [40] + [200] * 6)
    X = rng.standard_normal((len(tasks), 3))
    y = X @ [2.0, -2.0, 0.0] + 3 * (tasks == 0) > rng.logistic(size=len(X))
    model = AdaptiveTransferClassifier(0, random_state=0).fit(X, y, tasks)
    assert model.intercept_[0] > 1.5
    assert model.relevance_.min() > 0.7


def test_a_target_that_mixes_two_concepts_as_its_sources_do_is_hedged():
    rng = np.random.default_rng(0)
    tasks = np.repeat(np.arange(7), [60] + [200] * 6)
    X = rng.standard_normal((len(tasks), 2))
    y = 8 * np.where(rng.random(len(X)) < 0.7, X[:, 0], X[:, 1]) > rng.logistic(size=len(X))
    model = AdaptiveTransferClassifier(0, random_state=0).fit(X, y, tasks)
    assert model.predict_proba([[2, -2], [-2, 2], [2, 2]])[:, 1] == pytest.approx([0.7, 0.3, 1], abs=0.08)


@pytest.mark.parametrize("settings", [{"spread": 1.0}, {"drift": 1.0}], ids=str)
def test_finds_the_relevant_sources_and_rows(settings):
    aucs, errors, covered = [], [], []
    for problem in (world(replicate, target_rows=30, **settings) for replicate in range(8)):
        model, of_source, truth = fit(problem), problem["tasks"] > 0, true_shares(problem)
        low, high = model.relevance_interval_.T
        assert np.all((low >= 0) & (low <= model.relevance_) & (model.relevance_ <= high) & (high <= 1))
        assert np.all(model.row_relevance_[~of_source] == 1)
        aucs.append(roc_auc_score(problem["relevant"][of_source], model.row_relevance_[of_source]))
        errors.append(np.abs(model.relevance_ - truth))
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(aucs) > 0.75
    assert np.mean(errors) < 0.1
    assert np.mean(covered) > 0.85


def test_row_relevance_follows_the_callers_order():
    problem = world(drift=1.0, target_rows=30)
    order = np.random.default_rng(0).permutation(len(problem["y"]))
    shuffled = {name: problem[name][order] for name in ("X", "y", "tasks")}
    np.testing.assert_allclose(fit(shuffled).row_relevance_, fit(problem).row_relevance_[order], atol=1e-9)


def test_large_sources_are_fitted_on_all_their_rows_however_they_are_sorted():
    problem = world(spread=1.0, tasks=5, source_rows=10_000)
    order = np.lexsort((problem["y"], problem["tasks"]))
    model = fit({name: problem[name][order] for name in ("X", "y", "tasks")})
    assert bound(problem) - score(model, problem) < 0.02
    np.testing.assert_allclose(model.relevance_, 0.5, atol=0.05)
    assert roc_auc_score(problem["relevant"][order][10:], model.row_relevance_[10:]) > 0.75


@pytest.mark.parametrize("settings", [{"spread": 1.0}, {"drift": 1.0}], ids=str)
def test_the_short_search_of_wide_tables_still_transfers(settings, monkeypatch):
    monkeypatch.setattr(search, "_WORK", 0)
    problems = [world(replicate, target_rows=20, **settings) for replicate in range(6)]
    assert np.median([bound(problem) - score(fit(problem), problem) for problem in problems]) < 0.05


def test_without_sources_it_is_a_regression_on_the_target():
    problem = world(tasks=1, target_rows=2000, weight_norm=2.0, input_noise=0.0)
    model = AdaptiveTransferClassifier().fit(problem["X"] * 10, problem["y"])
    np.testing.assert_allclose(model.coef_[0] * 10, problem["weights"][0, 0], atol=0.2)
    assert model.no_transfer_probability_ == pytest.approx(1)
    assert (model.relevance_.shape, model.relevance_interval_.shape) == ((0,), (0, 2))


def test_a_feature_that_no_training_row_varies_alone_makes_it_less_sure():
    problem = world(target_rows=50)
    twins = {**problem, "X": problem["X"][:, [0, 0, 1, 2, 3, 4]]}
    row = np.r_[problem["weights"][0, 0, 0], problem["weights"][0, 0]] / 16
    alike, apart = fit(twins).predict_proba([row, row + np.r_[10, -10, 0, 0, 0, 0]])[:, 1]
    assert alike > 0.9
    assert 0.5 < apart < 0.65


@pytest.mark.parametrize(
    "keep",
    [lambda y, tasks: (tasks > 0) | (y == 1), lambda y, tasks: (tasks > 0) | (np.arange(len(y)) == 0)],
    ids=["one class", "one row"],
)
def test_a_poor_target_still_gains(keep):
    problem = world(spread=1.0)
    kept = keep(problem["y"], problem["tasks"])
    model = fit({name: problem[name][kept] for name in ("X", "y", "tasks")})
    assert model.converged_
    assert score(model, problem) > -0.35


def test_a_seed_gives_the_same_bytes_on_any_number_of_threads():
    problem = world(spread=1.0, features=30, tasks=3, source_rows=500)
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            model = fit(problem)
        results.append(model.predict_proba(problem["X_test"]).tobytes() + model.row_relevance_.tobytes())
    assert results[0] == results[1]


def test_shows_progress_only_when_asked(capsys):
    fit(world())
    assert capsys.readouterr() == ("", "")
    fit(world(), verbose=True)
    out, err = capsys.readouterr()
    assert not out
    assert "Fitting regressions" in err
