"""The estimates that borrow from stand-ins, against brute force and against truths that are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reltask.tables.answers import borrowing
from reltask.tables.answers.borrowing import Mean, Others, Tally, borrow_share, wilson_interval


def measured(rng, truth, n_items):
    values = truth + rng.standard_normal(n_items)
    return Mean(np.array([values.mean()]), values.var(ddof=1) / n_items, 1.0, n_items, True)


def tally(hits, count):
    return Tally(np.array([float(hits)]), np.array([float(count)]))


def test_the_posterior_is_that_of_a_sum_over_a_grid():
    rng = np.random.default_rng(0)
    means, own = [measured(rng, truth, 80) for truth in (0.1, 0.5, 0.3, -0.1)], measured(rng, 0.6, 30)
    others = Others(means)
    found = others.prior().given(own.value, others.noise(own)).estimate(0.9)

    item_deviation = np.sqrt(np.mean([80 * mean.variance for mean in means]))
    log_taus = np.linspace(-3.1, 3.1, 125)
    taus = borrowing.TAU * item_deviation * np.exp(borrowing._LOG_TAU_DEVIATION * log_taus)[:, None]
    grid = np.linspace(-2, 2.5, 901)
    density = stats.norm.pdf(log_taus)[:, None]  # of tau and mu
    for mean in means:
        density = density * stats.norm.pdf(mean.value, grid, np.sqrt(taus**2 + others.noise(mean)))
    prior = sum(
        row @ stats.norm.pdf(grid, grid[:, None], tau) for row, tau in zip(density, taus, strict=True)
    )
    posterior = prior * stats.norm.pdf(own.value, grid, np.sqrt(others.noise(own)))
    posterior /= posterior.sum()
    ends = np.interp([0.05, 0.95], posterior.cumsum() - posterior / 2, grid)
    assert found == pytest.approx((posterior @ grid, *ends), abs=0.005)


@pytest.mark.parametrize(("n_tasks", "n_items"), [(3, 20), (3, 1000), (20, 20), (20, 1000)])
def test_a_borrowed_mean_holds_the_truth_and_errs_less_than_the_targets_own(n_tasks, n_items):
    rng, held, errors = np.random.default_rng(0), [], []
    for _ in range(300):
        *truths, truth = rng.normal(0.3, rng.choice([0.03, 0.1, 0.3]), n_tasks + 1)
        others, own = Others([measured(rng, one, 100) for one in truths]), measured(rng, truth, n_items)
        found = others.prior().given(own.value, others.noise(own)).estimate(0.9)
        held.append(found.low <= truth <= found.high)
        errors.append((found.value - truth, own.value - truth))
    borrowed, alone = np.sqrt(np.mean(np.square(errors), axis=0))
    assert 0.85 <= np.mean(held) <= 0.96
    assert borrowed <= (0.75 if n_items == 20 else 1.02) * alone


@pytest.mark.parametrize("spread", [0.01, 0.05, 0.2])
@pytest.mark.parametrize(("n_tasks", "count"), [(4, 5), (20, 5), (4, 500)])
def test_a_borrowed_share_holds_the_truth(n_tasks, count, spread):
    rng, held = np.random.default_rng(0), []
    for _ in range(400):
        *truths, truth = rng.beta(0.7 * (1 / spread - 1), 0.3 * (1 / spread - 1), n_tasks + 1)
        others = [tally(rng.binomial(40, one), 40) for one in truths]
        found = borrow_share(tally(rng.binomial(count, truth), count), others)
        held.append(found.low <= truth <= found.high)
    assert np.mean(held) >= 0.9


def test_five_missed_positives_do_not_make_the_recall_zero_unless_the_target_is_apart():
    others = [tally(hits, 30) for hits in (18, 21, 20, 19)]
    assert 0.4 < borrow_share(tally(0, 5), others).value < 0.65
    assert borrow_share(tally(0, 5), others, apart=1.0).value == 0


@given(st.integers(1, 300), st.floats(0, 1))
def test_wilsons_interval_is_scipys(count, share):
    hits = round(share * count)
    expected = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert wilson_interval(np.float64(hits / count), count) == pytest.approx(expected, abs=1e-9)
