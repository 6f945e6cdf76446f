import numpy as np
import pytest
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from reltask import HierarchicalClassifier


def random_slopes(seed, sizes, slope_spread, intercept_spread):
    rng = np.random.default_rng(seed)
    weights = [1.0, -0.5, 0.0, 0.3] + rng.standard_normal((len(sizes), 4)) * (
        [*np.broadcast_to(slope_spread, 3), intercept_spread]
    )
    tasks = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.standard_normal((len(tasks), 3))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    logits = (X * weights[tasks, :3]).sum(axis=1) + weights[tasks, 3]
    return X, (rng.random(len(X)) < expit(logits)).astype(int), tasks


@pytest.mark.parametrize(("slope_spread", "intercept_spread"), [(0.3, 1.0), ([1.0, 0.3, 0.6], 0.4)])
def test_recovers_the_spreads(slope_spread, intercept_spread):
    model = HierarchicalClassifier(0).fit(*random_slopes(0, [100] * 150, slope_spread, intercept_spread))
    assert model.converged_
    assert model.slope_spread_ == pytest.approx(np.broadcast_to(slope_spread, 3), rel=0.25)
    assert model.intercept_spread_ == pytest.approx(intercept_spread, rel=0.2)


def test_agrees_with_one_penalised_regression_on_shared_and_per_task_columns():
    X, y, tasks = random_slopes(1, [15] + [200] * 20, 0.4, 0.7)
    model = HierarchicalClassifier(0).fit(X, y, tasks)

    design = np.column_stack([X, np.ones(len(X))])
    spreads = np.append(model.slope_spread_, model.intercept_spread_)
    blocks = np.hstack([design, *(design * spreads * (tasks == task)[:, None] for task in range(21))])
    shared, own = np.split(
        LogisticRegression(fit_intercept=False, solver="newton-cg").fit(blocks, y).coef_.reshape(22, 4), [1]
    )
    found = np.column_stack(
        [np.r_[model.coef_, model.source_coef_], np.r_[model.intercept_, model.source_intercept_]]
    )
    np.testing.assert_allclose(found, shared + own * spreads, atol=0.1)  # a mean against a mode
    np.testing.assert_allclose(model.shared_coef_, shared[0, :3], atol=0.04)


def test_a_target_with_fewer_rows_is_less_certain():
    X, y, tasks = random_slopes(2, [3] + [300] * 10, 1.0, 1.0)
    few, many = (
        HierarchicalClassifier(task).fit(X, y, tasks).predictive_.candidates[0].components.covariance
        for task in (0, 1)
    )
    assert np.trace(few) > 5 * np.trace(many)


def test_tasks_of_one_class_do_not_drive_the_spread_to_infinity():
    X, y, tasks = random_slopes(3, [20] + [100] * 8, 0.3, 0.3)
    model = HierarchicalClassifier(0, max_iter=2000).fit(X, np.where(tasks > 0, tasks % 2, y), tasks)
    assert model.converged_
    assert model.intercept_spread_ < 50


def test_says_when_it_stopped_early():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = HierarchicalClassifier(0, max_iter=3).fit(*random_slopes(4, [50] * 5, 0.5, 0.5))
    assert (model.n_iter_, model.converged_) == (3, False)


def test_many_classes_agree_with_a_multinomial_regression():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4000, 3)) * [1, 10, 0.1] + [0, 50, 0]
    logits = (X - X.mean(axis=0)) / X.std(axis=0) @ rng.standard_normal((3, 4)) + [0.5, 0, -0.5, 0]
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    ours, theirs = (
        HierarchicalClassifier().fit(X, y),
        LogisticRegression(C=np.inf, solver="newton-cg").fit(X, y),
    )
    np.testing.assert_allclose(ours.coef_ * X.std(axis=0), theirs.coef_ * X.std(axis=0), atol=0.02)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=0.1)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.01)
    assert ours.source_coef_.shape == (0, 4, 3)
