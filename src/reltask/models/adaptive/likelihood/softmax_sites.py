"""A row's likelihood, for two classes or more, and its Gaussian site in expectation propagation.

With K classes a row has C = K - 1 margins u, its label's logit less each other class's, and the likelihood
1 / (1 + sum_j exp(-u_j)). `margins` (n, C, D) give them from the weights: u = margins[i] @ w. The likelihood
is averaged over a Gaussian by flattening each margin.

A site is exp(shift . u - u . precision . u / 2). `sites` (C * C + C, n) holds the precisions and then the
shifts. A table of cavities (1 + 3 C + C * C, n) holds what the posterior would say of each row had it not
seen that row: the label's probability, the other classes', and the margins' flattening, mean and covariance.
With two classes these are scalars, and their loops run over rows in vector lanes.
"""

import math

import numpy as np

from reltask.models.logits import flattening
from reltask.support.arrays import Floats
from reltask.support.jit import jit
from reltask.support.portable.elementary import exp_as_fraction, sum_of_logs

LABEL = 0  # the first line of a table of cavities
_LARGEST_LOGIT = 300.0
_LONGEST_PULL = 8.0  # the margin beyond which no site peaks
_LARGEST_SHRINKAGE = 0.8  # of a cavity's variance by one row; two classes never reach it
_flattening = jit()(flattening)


def rough_log_likelihood(means: Floats, variances: Floats, n_margins: int) -> Floats:
    """Of all rows, under each of several Gaussians. Both arrays are (Gaussians, n * C)."""
    leads = (means * flattening(variances)).reshape(len(means), -1, n_margins)
    return -np.log1p(np.exp(np.minimum(-leads, _LARGEST_LOGIT)).sum(axis=2)).sum(axis=1)


@jit()
def cavities(margins: Floats, mean: Floats, covariance: Floats, sites: Floats) -> tuple[Floats, float]:
    """The table of cavities, and minus the log of each site's mean under its cavity, summed."""
    n_rows, n_margins, size = margins.shape
    flat = margins.reshape((n_rows * n_margins, size))
    table = np.empty((1 + n_margins * (3 + n_margins), n_rows))
    if n_margins > 1:
        return table, _softmax_cavities(flat, np.dot(flat, covariance), mean, sites, table)
    scalar_moments(flat, np.dot(flat, covariance), mean, table[3], table[4])
    correction = scalar_cavities(table[3], table[4], sites[0], sites[1])
    _sigmoids(table[3], table[4], table[2], table[0], table[1])
    return table, correction


@jit()
def move_sites(own: Floats, other: Floats, share: float, step: float, n_margins: int, sites: Floats) -> None:
    """Under a mixture a row's curvature can be negative, so its expectation over the label stands in."""
    if n_margins > 1:
        _move_softmax_sites(own, other, share, step, n_margins, sites)
    else:
        _move_scalar_sites(own, other, share, step, sites[0], sites[1])


@jit(reorder_sums=True)
def scalar_moments(rows: Floats, spread: Floats, mean: Floats, means: Floats, variances: Floats) -> None:
    for i in range(len(rows)):
        logit = variance = 0.0
        for j in range(len(mean)):
            logit += rows[i, j] * mean[j]
            variance += rows[i, j] * spread[i, j]
        means[i], variances[i] = logit, variance


@jit(reorder_sums=True)
def scalar_cavities(means: Floats, variances: Floats, precision: Floats, shift: Floats) -> float:
    widening = np.empty(len(means))
    correction = 0.0
    for i in range(len(means)):
        variance = max(variances[i], 0.0)
        remaining = max(1 - precision[i] * variance, 1e-6)
        widening[i] = 1 / remaining
        mean = means[i] = (means[i] - shift[i] * variance) * widening[i]
        variance = variances[i] = variance * widening[i]
        correction -= (2 * shift[i] * mean + shift[i] ** 2 * variance - precision[i] * mean**2) * remaining
    return (correction + sum_of_logs(widening)) / 2


@jit()
def _sigmoids(means: Floats, variances: Floats, slopes: Floats, right: Floats, wrong: Floats) -> None:
    for i in range(len(means)):
        slopes[i] = _flattening(variances[i])
    for i in range(len(means)):
        logit = slopes[i] * means[i]
        odds_for, odds_against = exp_as_fraction(min(max(logit, -_LARGEST_LOGIT), _LARGEST_LOGIT))
        inverse = 1 / (odds_for + odds_against)
        right[i] = odds_for * inverse
        wrong[i] = odds_against * inverse


@jit(inline=True)
def _least_curvature(gradient: float, mean: float, variance: float) -> float:
    """A row far on the wrong side has a gradient and no curvature, and would throw the weights far off."""
    return gradient / (_LONGEST_PULL + abs(mean) + 2 * gradient * variance)


@jit()
def _move_scalar_sites(
    own: Floats, other: Floats, share: float, step: float, precision: Floats, shift: Floats
) -> None:
    """Moment matching for two classes, with the cavity N(m, v) and the label's probability p.

    The log-likelihood has the gradient g = p' / p and the expected curvature h = p'^2 / (p (1 - p)).
    The site has the precision h / (1 - h v) and the shift (g + h m) / (1 - h v).
    """
    right, wrong, slopes, means, variances = own[0], own[1], own[2], own[3], own[4]
    for i in range(len(precision)):
        derivative = share * slopes[i] * right[i] * wrong[i]
        gradient = derivative / (share * right[i] + (1 - share) * other[0, i])
        curvature = gradient * derivative / (share * wrong[i] + (1 - share) * other[1, i])
        curvature = max(curvature, _least_curvature(gradient, means[i], variances[i]))
        scale = step / (1 - curvature * variances[i])
        precision[i] = (1 - step) * precision[i] + scale * curvature
        shift[i] = (1 - step) * shift[i] + scale * (gradient + curvature * means[i])


@jit()
def _invert_in_place(matrix: Floats) -> float:
    """Gauss-Jordan elimination of a small positive definite matrix. Returns its log determinant."""
    size = len(matrix)
    log_determinant, product = 0.0, 1.0
    for k in range(size):
        pivot = max(matrix[k, k], 1e-12)
        product *= pivot
        if not 1e-200 < product < 1e200:
            log_determinant, product = log_determinant + math.log(product), 1.0
        matrix[k, k], inverse = 1.0, 1 / pivot
        for b in range(size):
            matrix[k, b] *= inverse
        for a in range(size):
            if a != k:
                factor, matrix[a, k] = matrix[a, k], 0.0
                for b in range(size):
                    matrix[a, b] -= factor * matrix[k, b]
    return log_determinant + math.log(product)


@jit(reorder_sums=True)
def _softmax_cavities(flat: Floats, spread: Floats, mean: Floats, sites: Floats, table: Floats) -> float:
    n_rows = table.shape[1]
    c = len(flat) // n_rows
    slopes, means, covariances = 1 + c, 1 + 2 * c, 1 + 3 * c  # where these start in the table
    logits = np.dot(flat, mean)
    matrix, pull, odds = np.empty((c, c)), np.empty(c), np.empty(c)
    correction = 0.0
    for i in range(n_rows):
        for a in range(c):
            for b in range(a + 1):
                total = 0.0
                for j in range(len(mean)):
                    total += flat[i * c + a, j] * spread[i * c + b, j]
                matrix[a, b] = matrix[b, a] = total
        correction -= _invert_in_place(matrix)
        for a in range(c):
            total = 0.0
            for b in range(c):
                total += matrix[a, b] * logits[i * c + b]
                matrix[a, b] -= sites[a * c + b, i]
            correction -= total * logits[i * c + a]
            pull[a] = total - sites[c * c + a, i]
        correction -= _invert_in_place(matrix)
        normaliser = 1.0
        for a in range(c):
            total = 0.0
            for b in range(c):
                total += matrix[a, b] * pull[b]
                table[covariances + a * c + b, i] = matrix[a, b]
            correction += total * pull[a]
            table[means + a, i] = total
            slope = table[slopes + a, i] = _flattening(max(matrix[a, a], 0.0))
            odds[a] = math.exp(-max(min(slope * total, _LARGEST_LOGIT), -_LARGEST_LOGIT))
            normaliser += odds[a]
        table[LABEL, i] = 1 / normaliser
        for a in range(c):
            table[1 + a, i] = max(odds[a] / normaliser, 1e-150)
    return correction / 2


@jit(reorder_sums=True)
def _move_softmax_sites(own: Floats, other: Floats, share: float, step: float, c: int, sites: Floats) -> None:
    """One step of moment matching (Minka, 2001), for a cavity N(m, V) of the margins.

    Let r_a be the flattening times the probability of the other class a. The log-likelihood then has the
    gradient g = responsibility * r, and the expected curvature H = diag(d) - w r' - r w'.

    The matched mean is m + V g. The site has the precision P = H (1 - V H)^-1 and the shift g + P (m + V g).
    One typical eigenvalue of V H stands in for them all.
    """
    slopes, means, covariances = 1 + c, 1 + 2 * c, 1 + 3 * c
    d, w, r, matched = np.empty(c), np.empty(c), np.empty(c), np.empty(c)
    v_h = np.empty((c, c))
    for i in range(own.shape[1]):
        responsibility = share * own[LABEL, i] / (share * own[LABEL, i] + (1 - share) * other[LABEL, i])
        total = share * own[LABEL, i] * responsibility
        for a in range(c):
            part, slope = share * own[1 + a, i], own[slopes + a, i]
            information = part * (part / (part + (1 - share) * other[1 + a, i]))
            total += information
            d[a], w[a] = information * slope**2, information * slope
            r[a] = own[1 + a, i] * slope
        for a in range(c):
            w[a] -= total * r[a] / 2
            least = _least_curvature(
                responsibility * r[a], own[means + a, i], own[covariances + a * c + a, i]
            )
            d[a] = max(d[a], least + 2 * w[a] * r[a])
        for a in range(c):
            v_r = v_w = 0.0
            for b in range(c):
                v_h[a, b] = own[covariances + a * c + b, i]
                v_r += v_h[a, b] * r[b]
                v_w += v_h[a, b] * w[b]
            matched[a] = own[means + a, i] + responsibility * v_r
            for b in range(c):
                v_h[a, b] = v_h[a, b] * d[b] - v_w * r[b] - v_r * w[b]
        trace = squares = 0.0
        for a in range(c):
            trace += v_h[a, a]
            for b in range(c):
                squares += v_h[a, b] * v_h[b, a]
        scale = step / (1 - min(max(squares, 0.0) / max(trace, 1e-12), _LARGEST_SHRINKAGE))
        for a in range(c):
            shift = step * responsibility * r[a]
            for b in range(c):
                curvature = scale * ((a == b) * d[a] - w[a] * r[b] - r[a] * w[b])
                sites[a * c + b, i] = (1 - step) * sites[a * c + b, i] + curvature
                shift += curvature * matched[b]
            sites[c * c + a, i] = (1 - step) * sites[c * c + a, i] + shift
