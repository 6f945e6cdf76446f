"""The inference against brute force: dense Gaussians, quadrature and plain Monte Carlo."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.special import expit, log_expit, logsumexp, softmax

from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.adaptive.likelihood.softmax import Softmax
from reltask.models.adaptive.pool.ep import (
    GRID,
    N_CELLS,
    Stopping,
    empty_fit,
    posterior,
    prior_around,
    propagate,
    share_posterior,
)
from reltask.models.adaptive.pool.gaussian import (
    NOBODY,
    Messages,
    Scales,
    expert_posteriors,
    invert,
    pass_up,
)
from reltask.models.adaptive.pool.gibbs import odds_of_use
from reltask.models.adaptive.pool.scales import WeightLayout, rescale
from reltask.models.adaptive.predictive import design_of
from reltask.models.logits import contrasts

seeds = st.integers(0, 2**32 - 1)
ANY_SHARE, PURE = np.full(N_CELLS, 1 / N_CELLS), np.empty(0)


def random_messages(rng, count, size):
    roots = rng.standard_normal((count, size, max(1, size - 1)))  # singular, as a small task's message is
    return Messages(roots @ roots.mT, 2 * (roots @ rng.standard_normal((count, roots.shape[2], 1)))[..., 0])


def upward_from(messages, expert_of, scales):
    upward = Messages.empty(*messages.shift.shape)
    pass_up(messages, expert_of, scales.deviation, upward)
    return upward


def dense_posterior(messages, expert_of, scales):
    """Mean, covariance and log evidence of all components' weights as one Gaussian."""
    same = expert_of[:, None] == expert_of
    prior = np.kron(same, np.diag(scales.expert)) + np.kron(np.eye(len(same)), np.diag(scales.deviation))
    covariance = np.linalg.inv(np.linalg.inv(prior) + block_diag(*messages.precision))
    mean = covariance @ messages.shift.ravel()
    log_volume = np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(prior)[1]
    return mean, covariance, (mean @ messages.shift.ravel() + log_volume) / 2


def signed_rows(rng, weights):
    """One row for each row of `weights`."""
    inputs = rng.standard_normal(weights.shape)
    return inputs * np.where((inputs * weights).sum(axis=1) > rng.logistic(size=len(inputs)), 1, -1)[:, None]


@given(seeds, st.integers(1, 40))
def test_invert_agrees_with_lapack(seed, size):
    rng = np.random.default_rng(seed)
    matrix, diagonal = random_messages(rng, 1, size).precision[0], rng.uniform(0.01, 3, size)
    inverse, log_determinant = invert(matrix, diagonal)
    np.testing.assert_allclose(inverse, np.linalg.inv(matrix + np.diag(diagonal)), atol=1e-9)
    assert log_determinant == pytest.approx(np.linalg.slogdet(matrix + np.diag(diagonal))[1], abs=1e-9)


@given(seeds, st.integers(1, 6), st.integers(1, 5))
def test_the_two_levels_agree_with_one_dense_gaussian(seed, count, size):
    rng = np.random.default_rng(seed)
    messages, expert_of = random_messages(rng, count, size), np.zeros(count, dtype=np.int64)
    scales = Scales(*np.exp(rng.uniform(-4, 3, (2, size))))
    upward = upward_from(messages, expert_of, scales)
    [shared], [uncertainty] = expert_posteriors(upward, expert_of, scales)

    # A task's weights are the expert's and a deviation, which its upward message determines.
    mean, covariance, _ = dense_posterior(messages, expert_of, scales)
    pulls = upward.shift - upward.precision @ shared
    np.testing.assert_allclose((shared + scales.deviation * pulls).ravel(), mean, atol=1e-7)
    kept = np.eye(size) - scales.deviation[:, None] * upward.precision
    blocks = np.einsum("kikj->kij", covariance.reshape(count, size, count, size))
    np.testing.assert_allclose(kept * scales.deviation + kept @ uncertainty @ kept.mT, blocks, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_the_scales_settle_where_the_evidence_times_the_hyperprior_is_flat(seed):
    messages = random_messages(np.random.default_rng(seed), 8, 4)
    expert_of = np.array([0, 0, 1, NOBODY, 1, 0, 2, 1])
    layout = WeightLayout(3, 0, 1, 3.0)
    scales = layout.expected
    for _ in range(300):
        upward = upward_from(messages, expert_of, scales)
        scales = rescale(upward, expert_of, expert_posteriors(upward, expert_of, scales), scales, layout)

    def objective(variances):
        """`variances` (expert or deviation, slopes or intercept), under the documented hyperprior."""
        used = expert_of != NOBODY
        in_use = Messages(messages.precision[used], messages.shift[used])
        evidence = dense_posterior(in_use, expert_of[used], Scales(*variances.repeat([3, 1], axis=1)))[2]
        of_logit = variances * [3, 1]
        return (
            evidence
            - (np.array([[4], [0.5]]) / of_logit / 2 + np.log(of_logit) / 2 + of_logit**0.5 / 4).sum()
        )

    found = np.array(scales)[:, [0, -1]]
    for nudge in np.exp(1e-4 * np.eye(4).reshape(4, 2, 2)):
        assert (objective(found * nudge) - objective(found / nudge)) / 2e-4 == pytest.approx(0, abs=1e-4)


@given(seeds, st.integers(1, 3000))
def test_the_shares_posterior_agrees_with_sums_of_logs(seed, n_rows):
    rng = np.random.default_rng(seed)
    first, second = expit(rng.normal(1, 8, (2, n_rows)))
    prior, chances = rng.dirichlet(np.ones(N_CELLS)), np.empty(N_CELLS)
    terms = np.log(prior) + np.log(np.outer(GRID, first) + np.outer(1 - GRID, second)).sum(axis=1)
    assert share_posterior(first, second, prior, chances) == pytest.approx(logsumexp(terms), abs=1e-8)
    np.testing.assert_allclose(chances, softmax(terms), atol=1e-9)


@pytest.mark.parametrize("n_rows", [1, 5, 20, 200])
@pytest.mark.parametrize(("centre", "variance"), [((0, 0), 4.0), ((2, -1), 0.3), ((-2, 2), 1.0)])
def test_one_regressions_evidence_and_posterior_agree_with_quadrature(n_rows, centre, variance):
    rows = signed_rows(np.random.default_rng(n_rows), np.tile([2.0, -1.0], (n_rows, 1)))
    prior, fit = (
        prior_around(np.array(centre, float), variance * np.eye(2), np.zeros(2)),
        empty_fit(Observed.of_classes(rows[:, None].copy())),
    )
    evidence, converged = propagate(
        Observed.of_classes(rows[:, None].copy()), prior, prior, PURE, fit, Stopping(100, 1e-6, -np.inf)
    )
    mean, covariance, _ = posterior(prior, fit.messages, 0)

    axis = np.linspace(-10, 10, 201)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    log_prior = -((grid - centre) ** 2).sum(axis=1) / (2 * variance)
    joint = log_prior - logsumexp(log_prior) + log_expit(grid @ rows.T).sum(axis=1)
    deviations = np.sqrt(np.diag(np.cov(grid.T, aweights=softmax(joint), ddof=0)))
    assert converged
    assert evidence == pytest.approx(logsumexp(joint), abs=0.3)
    assert np.all(np.abs(mean - softmax(joint) @ grid) < 0.3 * deviations)
    np.testing.assert_allclose(np.sqrt(np.diag(covariance)), deviations, rtol=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_a_mixtures_evidence_and_share_agree_with_monte_carlo(seed):
    rng = np.random.default_rng(seed)
    centres, variances = np.array([[3.0, 0.0], [-1.0, 2.0]]), np.array([0.2, 1.0])
    rows = signed_rows(rng, centres[(rng.random(60) > 0.7).astype(int)])
    priors = [prior_around(c, v * np.eye(2), np.zeros(2)) for c, v in zip(centres, variances, strict=True)]
    fit = empty_fit(Observed.of_classes(rows[:, None].copy()))
    evidence, converged = propagate(
        Observed.of_classes(rows[:, None].copy()), *priors, ANY_SHARE, fit, Stopping(100, 1e-5, -np.inf)
    )

    draws = centres + np.sqrt(variances)[:, None] * rng.standard_normal((40_000, 2, 2))
    shares = rng.random(len(draws))
    first, second = (
        shares[:, None] * expit(draws[:, 0] @ rows.T),
        (1 - shares[:, None]) * expit(draws[:, 1] @ rows.T),
    )
    likelihoods = np.log(first + second).sum(axis=1)
    assert converged
    assert evidence == pytest.approx(logsumexp(likelihoods) - np.log(len(draws)), abs=0.4)
    assert fit.shares @ GRID == pytest.approx(softmax(likelihoods) @ shares, abs=0.05)
    assert np.abs(fit.from_first - softmax(likelihoods) @ (first / (first + second))).mean() < 0.05


def test_a_new_expert_is_likely_only_when_sources_share_none():
    odds, new = odds_of_use(np.ones(9, dtype=np.int64), 9, 0.75)
    assert new > 3 * odds.sum()
    odds, new = odds_of_use(np.array([9, 0, *[1] * 9]), 9, 0.75)
    assert odds[0] > 5 * (new + odds[1:].sum())
    assert odds[1] == 0


def softmax_rows(rng, weights, n_classes):
    """Margins of one row for each row of `weights`: a slope for each logit, and then the intercepts."""
    design = design_of(rng.standard_normal((len(weights), 1)), [], n_classes - 1)
    logits = np.einsum("kc,icd,id->ik", contrasts(n_classes), design, weights)
    return Softmax(n_classes).margins(design, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1))


def label_probabilities(margins, draws):
    return 1 / (1 + np.exp(-np.einsum("icd,sd->sic", margins, draws)).sum(axis=2))


@pytest.mark.parametrize(
    ("n_classes", "n_rows", "variance"), [(3, 1, 4.0), (3, 12, 2.0), (4, 8, 1.0), (6, 25, 0.2)]
)
def test_a_softmax_agrees_with_monte_carlo(n_classes, n_rows, variance):
    rng, size = np.random.default_rng(n_rows), 2 * (n_classes - 1)
    centre = rng.standard_normal(size)
    margins = softmax_rows(
        rng, np.tile(centre + variance**0.5 * rng.standard_normal(size), (n_rows, 1)), n_classes
    )
    prior, fit = (
        prior_around(centre, variance * np.eye(size), np.zeros(size)),
        empty_fit(Observed.of_classes(margins)),
    )
    evidence, converged = propagate(
        Observed.of_classes(margins), prior, prior, PURE, fit, Stopping(100, 1e-6, -np.inf)
    )
    mean, covariance, _ = posterior(prior, fit.messages, 0)

    draws = centre + variance**0.5 * rng.standard_normal((60_000, size))
    rows = label_probabilities(margins, draws)
    likelihoods = np.log(rows).sum(axis=1)
    weights = softmax(likelihoods)
    deviations = np.sqrt(np.diag(np.cov(draws.T, aweights=weights, ddof=0)))
    assert converged
    assert evidence == pytest.approx(logsumexp(likelihoods) - np.log(len(draws)), abs=0.3)
    assert np.all(np.abs(mean - weights @ draws) < 0.3 * deviations)
    np.testing.assert_allclose(np.sqrt(np.diag(covariance)), deviations, rtol=0.15)
    assert np.abs(fit.label_probability - 1 / (weights @ (1 / rows))).mean() < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_a_mixture_of_softmaxes_agrees_with_monte_carlo(seed):
    rng = np.random.default_rng(seed)
    centres = np.array([[3.0, 0.0, 0.5, 0.0], [-1.0, 3.0, 0.0, -1.0]])
    margins = softmax_rows(rng, centres[(rng.random(40) > 0.7).astype(int)], 3)
    priors, fit = (
        [prior_around(c, 0.4 * np.eye(4), np.zeros(4)) for c in centres],
        empty_fit(Observed.of_classes(margins)),
    )
    evidence, converged = propagate(
        Observed.of_classes(margins), *priors, ANY_SHARE, fit, Stopping(100, 1e-5, -np.inf)
    )

    shares = rng.random((30_000, 1))
    first, second = (
        label_probabilities(margins, c + 0.4**0.5 * rng.standard_normal((30_000, 4))) for c in centres
    )
    likelihoods = np.log(shares * first + (1 - shares) * second).sum(axis=1)
    assert converged
    assert evidence == pytest.approx(logsumexp(likelihoods) - np.log(len(shares)), abs=0.4)
    assert fit.shares @ GRID == pytest.approx(softmax(likelihoods) @ shares[:, 0], abs=0.05)
