"""One estimate for the target, from its own held-out rows and from those of its stand-ins.

A *mean*, such as the gain, follows the normal hierarchical model (Gelman et al., 2013, section 5.4):

    a task's true value ~ N(mu, tau^2),    its measured value ~ N(the true one, its variance over rows)

mu has a flat prior. A few stand-ins say little of tau, so it has a log-normal prior and is integrated out. A
*share*, such as the accuracy, follows the beta-binomial model, with the tasks' spread found by moments:

    estimate = (k m + own hits) / (k + own count),    k = 1 / spread - 1

Here m is the stand-ins' mean share. With the probability `apart`, the target is not one more such task, and
the stand-ins say nothing of it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, stats
from scipy.special import betaincinv, logsumexp, ndtr, softmax

from reltask.support.arrays import Floats

TAU, _LOG_TAU_DEVIATION = 0.12, 0.8  # tau's prior: its median, in deviations of one item's value
_TAU_GRID = np.linspace(-3, 3, 19)  # in that prior's deviations
_POOLED_ITEMS = 30  # a variance is drawn towards all stand-ins' with the weight of so many items
_SPREAD, _SPREAD_TASKS = 0.1, 2.0  # the guess at the spread of shares, and how many tasks it is worth
_LARGEST_SPREAD, _SPREAD_STEPS = 0.5, 5
_TINY, _LEAST_SHAPE = 1e-300, 1e-6
_Z = stats.norm.ppf(0.975)


class Estimate(NamedTuple):
    """With its interval, whose ends are NaN if the rows are too few for one."""

    value: Any  # a number, or an array of several
    low: Any
    high: Any

    def within(self, least: float, most: float) -> "Estimate":
        return Estimate(*np.clip(self, least, most))

    def as_columns(self, name: str) -> dict[str, Any]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


NO_ESTIMATE = Estimate(np.nan, np.nan, np.nan)


class Mean(NamedTuple):
    """A mean over one task's held-out rows."""

    draws: Floats  # under each model that was fitted to a draw of the task's training rows
    variance: float  # of their mean, as if the items were independent
    inflation: float  # of that variance, since they are not
    n_items: int
    is_enough: bool  # for an interval of its own

    @property
    def value(self) -> float:
        return float(self.draws.mean())


class Tally(NamedTuple):
    """In items. Both are (..., draws), where the first axes may hold a share for each threshold."""

    hits: Floats
    counts: Floats


class Normals(NamedTuple):
    """A mixture of normal distributions."""

    log_weights: Floats
    means: Floats
    variances: Floats

    @property
    def mean(self) -> float:
        return float(softmax(self.log_weights) @ self.means)

    @property
    def variance(self) -> float:
        return float(softmax(self.log_weights) @ (self.variances + (self.means - self.mean) ** 2))

    def log_density(self, measured: float, noise: float) -> float:
        return float(logsumexp(self.given(measured, noise).log_weights) - logsumexp(self.log_weights))

    def given(self, measured: float, noise: float) -> "Normals":
        """The posterior, after a measurement with that variance."""
        total = self.variances + noise
        weight = self.variances / total
        log_weights = self.log_weights + stats.norm.logpdf(measured, self.means, np.sqrt(total))
        return Normals(log_weights, self.means + weight * (measured - self.means), weight * noise)

    def mixed_with(self, other: "Normals", probability: float) -> "Normals":
        """`probability` is the other's."""
        with np.errstate(divide="ignore"):
            own = self.log_weights - logsumexp(self.log_weights) + np.log1p(-probability)
            others = other.log_weights - logsumexp(other.log_weights) + np.log(probability)
        means, variances = np.append(self.means, other.means), np.append(self.variances, other.variances)
        return Normals(np.append(own, others), means, variances)

    def widened(self, variance: float) -> "Normals":
        return self._replace(variances=self.variances + variance)

    def estimate(self, level: float) -> Estimate:
        weights, deviations = softmax(self.log_weights), np.sqrt(self.variances)
        bracket = (self.means - 5 * deviations).min(), (self.means + 5 * deviations).max()

        def quantile(share: float) -> float:
            return optimize.brentq(
                lambda at: weights @ ndtr((at - self.means) / deviations) - share, *bracket
            )

        return Estimate(self.mean, quantile((1 - level) / 2), quantile((1 + level) / 2))


def normal(mean: float, variance: float) -> Normals:
    return Normals(np.zeros(1), np.array([mean]), np.array([variance]))


class Others:
    """What the stand-ins' means say of one more task's."""

    def __init__(self, means: Sequence[Mean], tau: float = TAU) -> None:
        self._means, self._tau = means, tau
        n_items = np.array([mean.n_items for mean in means])
        variances = np.array([mean.variance for mean in means])
        self._item_variance = float(np.average(variances * n_items, weights=n_items)) + 1e-12

    def noise(self, mean: Mean) -> float:
        """The variance of a measurement. Few rows may lack the surprises that the others' show."""
        pooled = self._item_variance / mean.n_items
        blend = (mean.n_items * mean.variance + _POOLED_ITEMS * pooled) / (mean.n_items + _POOLED_ITEMS)
        return mean.inflation * blend

    def prior(self) -> Normals:
        """A normal for each tau of the grid, weighed by its posterior (equations 5.20 and 5.21)."""
        measured = np.array([mean.value for mean in self._means])
        tau_squared = self._item_variance * (self._tau * np.exp(_LOG_TAU_DEVIATION * _TAU_GRID)) ** 2
        totals = tau_squared[:, None] + [self.noise(mean) for mean in self._means]
        precision = (1 / totals).sum(axis=1)
        mu = (measured / totals).sum(axis=1) / precision
        log_likelihood = stats.norm.logpdf(measured, mu[:, None], np.sqrt(totals)).sum(axis=1)
        log_weights = stats.norm.logpdf(_TAU_GRID) + log_likelihood - np.log(precision) / 2
        return Normals(log_weights, mu, tau_squared + 1 / precision)

    def luck(self) -> float:
        """The variance from which rows were labelled, as far as the means over draws have averaged it out."""
        return float(np.mean([mean.draws.var() for mean in self._means]))


def t_interval(mean: Mean, level: float) -> Estimate:
    """From one task's rows alone."""
    if not mean.is_enough:
        return Estimate(mean.value, np.nan, np.nan)
    reach = stats.t.ppf((1 + level) / 2, mean.n_items - 1) * np.sqrt(mean.inflation * mean.variance)
    return Estimate(mean.value, mean.value - reach, mean.value + reach)


def borrow_share(
    own: Tally | None, others: Sequence[Tally] = (), apart: float = 0.0, more_spread: float = 0.0
) -> Estimate:
    """With a 95% interval. Its parts are arrays for several shares, and NaN where nothing was counted."""
    hits, count = (0.0, 0.0) if own is None else (own.hits.mean(axis=-1), own.counts.mean(axis=-1))
    if others:
        share, worth = _prior_of_share(others)
        worth *= (1 - apart) ** 2 / (1 + worth * more_spread)
        hits, count = hits + worth * share, count + worth
    count = np.where(count > 0, count, np.nan)
    low, high = wilson_interval(hits / count, count)
    if others:  # where tasks differ much, many lie near 0 or 1, which only the posterior itself reaches
        posterior = np.maximum(hits, _LEAST_SHAPE), np.maximum(count - hits, _LEAST_SHAPE)
        low = np.minimum(low, betaincinv(*posterior, 0.025))
        high = np.maximum(high, betaincinv(*posterior, 0.975))
    return Estimate(hits / count, low, high)


def _prior_of_share(others: Sequence[Tally]) -> tuple[Floats, Floats]:
    """m and k. A share of n items has the variance m (1 - m) (spread + (1 - spread) / n)."""
    counts = np.array([tally.counts.mean(axis=-1) for tally in others])
    by_draw = [tally.hits / np.maximum(tally.counts, _TINY) for tally in others]
    shares = np.array([tally.hits.mean(axis=-1) for tally in others]) / np.maximum(counts, _TINY)
    spread = _SPREAD
    for _ in range(_SPREAD_STEPS):
        weights = counts / (1 + spread * np.maximum(counts - 1, 0))
        total = np.maximum(weights.sum(axis=0), _TINY)
        mean = (weights * shares).sum(axis=0) / total
        bernoulli = mean * (1 - mean) + 1e-12

        # A task counts as far as its spread shows beside its noise, and less what the mean has taken up.
        reliability, freedom = (weights * spread) ** 2, 1 - weights / total
        squares = np.array([((draws - mean[..., None]) ** 2).mean(axis=-1) for draws in by_draw])
        excess = (reliability * (squares - freedom * bernoulli / np.maximum(counts, 1))).sum()
        n_tasks = (reliability * freedom * bernoulli).sum() / bernoulli.sum()
        pooled = (max(excess / bernoulli.sum(), 0.0) + _SPREAD_TASKS * _SPREAD) / (n_tasks + _SPREAD_TASKS)
        spread = min(pooled, _LARGEST_SPREAD)
    # The mean has a variance of its own, m (1 - m) / total.
    return mean, (1 - spread) * weights.sum(axis=0) / (1 + spread * total)


def wilson_interval(share: Floats, count: Floats | float) -> tuple[Floats, Floats]:
    """Wilson's (1927) 95% interval, for counts that need not be whole."""
    padded = count + _Z**2
    centre = (share * count + _Z**2 / 2) / padded
    reach = _Z * np.sqrt(count * np.maximum(share * (1 - share), 0) + _Z**2 / 4) / padded
    return np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1)
