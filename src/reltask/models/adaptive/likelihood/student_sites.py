"""A number's likelihood, and its Gaussian site in expectation propagation.

    p(label | u) = Student's t with nu degrees of freedom, the centre u and the squared scale s

Under the cavity N(m, v) of u, it is taken to be the same t with the centre m and s + v. A row with the error
d = label - m then has the weight (nu + 1) / (nu + d^2 / (s + v)), so a wild label counts for next to nothing.

Each component learns its own s, with an inverse-gamma prior at the noise that is usual among the tasks.
"""

import math

import numpy as np

from reltask.models.adaptive.likelihood.softmax_sites import scalar_cavities, scalar_moments
from reltask.support.arrays import Floats
from reltask.support.jit import jit

FREEDOM = 7  # nu. `_densities` has its power written out
PRIOR_ROWS = 5.0  # that the usual noise is worth
LEAST_NOISE = 1e-5
_LOG_CONSTANT = math.lgamma((FREEDOM + 1) / 2) - math.lgamma(FREEDOM / 2) - math.log(FREEDOM * math.pi) / 2
_CONSTANT = math.exp(_LOG_CONSTANT)

# The lines of a component's sites. The last two use only their first place, and are 0 until it has learned.
N_LINES = 4
_PRECISION, _SHIFT, NOISE, OWN_ROWS = range(N_LINES)
# Those of a table of cavities.
_DENSITY, _WEIGHT, _MEAN, _VARIANCE = range(4)


def log_density(errors: Floats, squared_scale: Floats | float) -> Floats:
    spread = np.log1p(errors**2 / (FREEDOM * squared_scale))
    return _LOG_CONSTANT - np.log(squared_scale) / 2 - (FREEDOM + 1) / 2 * spread


@jit(inline=True)
def noise_of(sites: Floats, usual: float) -> float:
    return sites[NOISE, 0] if sites[NOISE, 0] > 0 else usual


@jit()
def predictive_noise(sites: Floats, usual: float) -> float:
    """An s from few rows is uncertain. This widens an interval about as a t with so many degrees would."""
    return noise_of(sites, usual) * (1 + 2 / (sites[OWN_ROWS, 0] + PRIOR_ROWS))


@jit()
def cavities(
    margins: Floats, labels: Floats, usual: float, mean: Floats, covariance: Floats, sites: Floats
) -> tuple[Floats, float]:
    """The evidence pays for s by its prior, and by how much the rows have narrowed that prior."""
    flat = margins.reshape((len(margins), len(mean)))
    table = np.empty((4, len(margins)))
    means, variances = table[_MEAN], table[_VARIANCE]
    scalar_moments(flat, np.dot(flat, covariance), mean, means, variances)
    correction = scalar_cavities(means, variances, sites[_PRECISION], sites[_SHIFT])
    noise = noise_of(sites, usual)
    _densities(labels, means, variances, noise, table[_DENSITY], table[_WEIGHT])
    log_prior = -PRIOR_ROWS / 2 * (usual / noise - 1 + math.log(noise / usual))
    return table, correction + log_prior - math.log1p(sites[OWN_ROWS, 0] / PRIOR_ROWS) / 2


@jit()
def _densities(
    labels: Floats, means: Floats, variances: Floats, noise: float, densities: Floats, weights: Floats
) -> None:
    """With nu = 7 the t's power is 4, so the loop needs no logarithm, and runs in vector lanes."""
    for i in range(len(labels)):
        squared_scale, error = noise + variances[i], labels[i] - means[i]
        inverse = FREEDOM / (FREEDOM * squared_scale + error * error)
        closeness = squared_scale * inverse
        densities[i] = _CONSTANT * math.sqrt(squared_scale) * inverse * closeness * closeness * closeness
        weights[i] = closeness * ((FREEDOM + 1) / FREEDOM)


@jit(reorder_sums=True)
def move_sites(
    labels: Floats, usual: float, own: Floats, other: Floats, share: float, step: float, sites: Floats
) -> None:
    """A row of weight w, for which the component has the responsibility r, moves m by r w v d / (s + v).

    So the site has the precision r w / (s + (1 - r w) v), and its peak at the label. Then s takes MacKay's
    (1992) step: the squared errors that the weights leave, over the rows that they have not used up.
    """
    noise = noise_of(sites, usual)
    squares = rows_left = 0.0
    densities, weights, means, variances = own[_DENSITY], own[_WEIGHT], own[_MEAN], own[_VARIANCE]
    others, precisions, shifts = other[_DENSITY], sites[_PRECISION], sites[_SHIFT]
    for i in range(len(labels)):
        responsibility = share * densities[i] / (share * densities[i] + (1 - share) * others[i])
        weight = responsibility * weights[i]
        precision = weight / (noise + max(1 - weight, 0.0) * variances[i])
        precisions[i] += step * (precision - precisions[i])
        shifts[i] += step * (precision * labels[i] - shifts[i])
        unexplained = noise / (noise + variances[i])
        error = unexplained * (labels[i] - means[i])
        squares += weight * error * error
        rows_left += responsibility * unexplained
    sites[NOISE, 0] = max((squares + PRIOR_ROWS * usual) / (rows_left + PRIOR_ROWS), LEAST_NOISE)
    sites[OWN_ROWS, 0] = rows_left
