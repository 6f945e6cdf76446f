"""Numbers for labels: the likelihood, its scale, and the regressor."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted_numbers import against_the_baseline, paper_world, squared_errors
from scipy import optimize, sparse, stats
from scipy.special import logsumexp
from sklearn.utils.estimator_checks import check_estimator

from reltask import AdaptiveTransferRegressor
from reltask.evaluation.metrics import auc
from reltask.models.adaptive.likelihood.scale import Scale, noise_by_task
from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.adaptive.likelihood.student import StudentT
from reltask.models.adaptive.likelihood.student_sites import FREEDOM, NOISE, PRIOR_ROWS, log_density
from reltask.models.adaptive.pool.ep import Stopping, empty_fit, posterior, prior_around, propagate


def fit(X, y, tasks):
    return AdaptiveTransferRegressor(0, random_state=0).fit(X, y, tasks=tasks)


def rmse(model, X, truth):
    return np.sqrt(np.mean((model.predict(X) - truth) ** 2))


def alike_tasks(rng, labels_of, target_rows=30, fresh_rows=4000):
    """Six tasks with one rule. `labels_of` gets each row's linear score, and its task."""
    tasks = np.r_[np.zeros(fresh_rows + target_rows, int), np.arange(1, 6).repeat(300)]
    X = rng.standard_normal((len(tasks), 3))
    y = labels_of(X @ [0.4, -0.3, 0.0], tasks)
    return (X[fresh_rows:], y[fresh_rows:], tasks[fresh_rows:]), X[:fresh_rows], y[:fresh_rows]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks():
    check_estimator(AdaptiveTransferRegressor(random_state=0))


def test_the_density_is_scipys_and_the_noise_its_estimate():
    errors = 3 * np.random.default_rng(0).standard_t(FREEDOM, 20_000)
    np.testing.assert_allclose(log_density(errors, 9.0), stats.t.logpdf(errors, FREEDOM, scale=3))
    _, _, scale = stats.t.fit(errors, f0=FREEDOM, floc=0)
    assert noise_by_task(errors, np.zeros(len(errors), int)) == pytest.approx(scale**2, rel=0.01)


def test_the_regressions_gradient_is_that_of_its_loss():
    rng = np.random.default_rng(0)
    loss = StudentT(None).loss_of(4 * rng.standard_normal(30), rng.integers(2, size=(2, 30)))
    logits = rng.standard_normal(60)
    expected = optimize.approx_fprime(logits, lambda at: loss(at.reshape(1, 2, 30))[0], 1e-6)
    np.testing.assert_allclose(loss(logits.reshape(1, 2, 30))[1].ravel(), expected, atol=1e-4)


@pytest.mark.parametrize("wild", [0, 30])
def test_expectation_propagation_agrees_with_a_sum_over_a_grid(wild):
    rng, usual = np.random.default_rng(0), 0.3
    X = np.c_[rng.standard_normal(25), np.ones(25)]
    y = X @ [1.0, -0.5] + 0.7 * rng.standard_normal(25) + wild * (np.arange(25) == 0)
    rows, prior = Observed(X[:, None].copy(), y, usual), prior_around(np.zeros(2), np.eye(2), np.zeros(2))
    sites = empty_fit(rows)
    evidence, converged = propagate(rows, prior, prior, np.empty(0), sites, Stopping(200, 1e-7, -np.inf))
    mean, covariance, _ = posterior(prior, sites.messages, 0)

    slopes, intercepts, noises = np.linspace(0, 2, 81), np.linspace(-1.5, 0.5, 81), np.geomspace(0.02, 20, 70)
    weights = np.stack(np.meshgrid(slopes, intercepts), axis=-1).reshape(-1, 2)
    log_prior = stats.invgamma.logpdf(noises, PRIOR_ROWS / 2, scale=PRIOR_ROWS * usual / 2) + np.log(noises)
    log_joint = np.array([log_density(y - weights @ X.T, noise).sum(axis=1) for noise in noises])
    log_joint += (log_prior - logsumexp(log_prior))[:, None] + stats.norm.logpdf(weights).sum(axis=1)
    shares = np.exp(log_joint - logsumexp(log_joint))
    exact = shares.sum(axis=0) @ weights
    assert converged and evidence == pytest.approx(logsumexp(log_joint) + 2 * np.log(0.025), abs=0.5)
    np.testing.assert_allclose(mean, exact, atol=0.03)
    np.testing.assert_allclose(np.diag(covariance), shares.sum(axis=0) @ (weights - exact) ** 2, rtol=0.35)
    assert sites.sites[0, NOISE, 0] == pytest.approx(shares.sum(axis=1) @ noises, rel=0.2)


@given(st.sampled_from([1.0, 0.5, 0.25, 0.0]), st.floats(1e-3, 1e3), st.floats(-1e6, 1e6))
def test_the_scale_leads_back_to_the_label(power, unit, label):
    scale = Scale(power, unit, 0.3, 1.7, None, False, np.zeros(1), np.zeros(2))
    assert scale.to_user(scale.to_model(np.array([label]))) == pytest.approx(label, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("sources", ["partly relevant", "clusters", "none relevant"])
def test_it_beats_every_baseline_unless_no_source_is_relevant(sources):
    ratio = against_the_baseline([squared_errors(seed, sources, 20) for seed in range(12)], sources)
    assert ratio < (1.03 if sources == "none relevant" else 0.95)


def test_it_finds_which_rows_of_a_source_follow_the_targets_rule():
    X, y, tasks, relevant, _, _ = paper_world(np.random.default_rng(0), "partly relevant", 20)
    model = fit(X, y, tasks)
    assert auc(relevant[tasks > 0], model.row_relevance_[tasks > 0]) > 0.85
    np.testing.assert_allclose(model.relevance_, np.bincount(tasks, relevant)[1:] / 100, atol=0.2)


OUTCOMES = {  # the labels, and their expected value
    "normal": (
        lambda rng, score: 50 + 5 * score + rng.normal(0, 2, len(score)),
        lambda score: 50 + 5 * score,
    ),
    "heavy-tailed": (lambda rng, score: 3 * score + rng.standard_t(3, len(score)), lambda score: 3 * score),
    "skewed": (lambda rng, score: 1e4 * rng.lognormal(score - 0.32, 0.8), lambda score: 1e4 * np.exp(score)),
    "counts": (lambda rng, score: rng.poisson(6 * np.exp(score)), lambda score: 6 * np.exp(score)),
    "many zeros": (
        lambda rng, score: rng.poisson(rng.gamma(0.7, 3 / 0.7 * np.exp(score))),
        lambda score: 3 * np.exp(score),
    ),
}


@pytest.mark.parametrize("target_rows", [20, 500])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_it_predicts_the_expected_value_and_its_interval_holds_nine_labels_in_ten(outcome, target_rows):
    draw, expected = OUTCOMES[outcome]
    ratios, biases, held = [], [], []
    for rng in map(np.random.default_rng, range(4)):
        train, X, y = alike_tasks(rng, lambda score, _, rng=rng: draw(rng, score), target_rows)
        model, truth = fit(*train), expected(X @ [0.4, -0.3, 0.0])
        low, high = model.predict_interval(X).T
        ratios.append(rmse(model, X, y) / np.sqrt(np.mean((truth - y) ** 2)))
        biases.append(np.mean(model.predict(X) - truth) / y.std())
        held.append(np.mean((low <= y) & (y <= high)))
    largest_ratio, largest_bias = (1.06, 0.15) if target_rows == 20 else (1.02, 0.06)
    assert np.mean(ratios) < largest_ratio and abs(np.mean(biases)) < largest_bias
    assert 0.85 <= np.mean(held) <= 0.955


@pytest.mark.parametrize("spread", [0.2, 5])
def test_a_target_with_another_spread_gets_intervals_of_its_own(spread):
    rng = np.random.default_rng(0)
    train, X, y = alike_tasks(
        rng, lambda score, tasks: rng.normal(3 * score, np.where(tasks, 1, spread)), 200
    )
    low, high = fit(*train).predict_interval(X).T
    assert 0.85 <= np.mean((low <= y) & (y <= high)) <= 0.97


@pytest.mark.parametrize("wild", [1e3, 1e9, -1e6])
def test_one_wild_label_in_a_source_does_not_spoil_the_target(wild):
    rng = np.random.default_rng(0)
    (X, y, tasks), X_fresh, fresh = alike_tasks(rng, lambda score, _: rng.lognormal(score + 2, 0.3))
    spoiled = np.where(np.arange(len(y)) == 100, wild, y)
    assert rmse(fit(X, spoiled, tasks), X_fresh, fresh) < 1.02 * rmse(fit(X, y, tasks), X_fresh, fresh)


def test_a_source_in_other_units_does_not_spoil_the_target():
    rng = np.random.default_rng(0)
    (X, y, tasks), X_fresh, fresh = alike_tasks(rng, lambda score, _: rng.normal(20 + 5 * score, 1))
    assert rmse(fit(X, np.where(tasks == 2, 24 * y, y), tasks), X_fresh, fresh) < 1.15


def test_the_labels_unit_the_rows_order_and_sparse_input_hardly_matter():
    rng = np.random.default_rng(0)
    (X, y, tasks), X_fresh, _ = alike_tasks(rng, lambda score, _: rng.lognormal(score, 0.3), fresh_rows=50)
    expected, order = fit(X, y, tasks).predict(X_fresh), rng.permutation(len(y))
    np.testing.assert_allclose(fit(X[order], y[order], tasks[order]).predict(X_fresh), expected, rtol=1e-6)
    np.testing.assert_allclose(fit(X, 1e-6 * y, tasks).predict(X_fresh), 1e-6 * expected, rtol=0.01)
    np.testing.assert_allclose(fit(sparse.csr_array(X), y, tasks).predict(X_fresh), expected, rtol=0.01)


def test_other_tasks_and_new_ones_are_served_by_one_fit_and_by_its_pickle():
    X, y, tasks, _, X_fresh, fresh = paper_world(np.random.default_rng(0), "partly relevant", 20)
    whole = fit(X, y, tasks)
    other = AdaptiveTransferRegressor(3, random_state=0).fit(X, y, tasks=tasks)
    np.testing.assert_allclose(whole.for_task(3).predict(X_fresh), other.predict(X_fresh))
    sources = AdaptiveTransferRegressor(1, random_state=0).fit(X[20:], y[20:], tasks=tasks[20:])
    for model in (sources, pickle.loads(pickle.dumps(sources))):
        assert rmse(model.adapt(X[:20], y[:20]), X_fresh, fresh) < 1.1 * rmse(whole, X_fresh, fresh)


def test_slopes_are_in_the_users_units():
    rng = np.random.default_rng(0)
    train, _, _ = alike_tasks(rng, lambda score, _: rng.normal(500 + 100 * score, 10))
    np.testing.assert_allclose(fit(*train).coef_, [40, -30, 0], atol=3)


@pytest.mark.parametrize("labels", [[7.0] * 40, [0.0] * 39 + [1.0], list(range(40))])
def test_constant_or_exact_labels_give_finite_predictions(labels):
    X = np.c_[np.arange(40.0), np.arange(40) % 3]
    predicted = fit(X, labels, np.arange(40) % 2).predict(X)
    assert np.median(np.abs(predicted - labels)) < 0.2
