"""A softmax regression with a slope for each column and task, by Laplace's method.

    p(c | x, task t) = softmax(contrasts (w + v_t)' x)_c,    w ~ N(0, 2^2),    v_t,j ~ N(0, tau_j^2)

Each step expands every task's log-likelihood to second order, and solves the Gaussian model that results
(Breslow and Clayton, 1993). Each tau_j then follows MacKay's (1992) fixed point, drawn towards the tau of all
columns. Weights are (columns, free logits), flattened, and the last column is the constant.

A number is normal about its one logit, with a variance for each task that is found along the way.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from reltask.models.logits import contrasts
from reltask.support.arrays import Array, Floats

_SHARED_VARIANCE = 4.0
_PRIOR_TASKS = 2.0  # how many observations the guess at a tau is worth
_GUESSED_SLOPE_VARIANCE, _GUESSED_INTERCEPT_VARIANCE = 0.05**2, 0.5**2
_APART_LOG_ODDS = -2.0  # that a target follows a rule of its own, before its labels are seen
_PRIOR_ROWS, _LEAST_NOISE = 5.0, 1e-6
_MOST_STEPS, _LONGEST_STEP, _TOLERANCE = 30, 1.5, 0.01


class Task(NamedTuple):
    X: Floats  # standardised, with the constant last
    labels: Array
    noise: float = 0.0  # the variance of a number's errors; 0 for classes


class Slopes(NamedTuple):
    mean: Floats  # (D,)
    covariance: Floats  # (D, D)
    degrees_of_freedom: Floats  # (D,): of a t interval, since few tasks leave tau uncertain


def fit_slopes(
    others: Sequence[Task], target: Task | None, n_classes: int, design_effect: float
) -> tuple[Slopes, Slopes]:
    """The weights that the `others` share, and those of the `target`, which may have no rows.

    With no target, both are the shared ones. The tasks' labels of one item share its noise, which makes all
    weights `design_effect` times less certain.
    """
    tasks = [*others, target] if target else others
    precisions, shifts, deviations, tasks = _fit_hierarchy(tasks, n_classes)
    prior_precision = np.eye(len(deviations)) / _SHARED_VARIANCE
    if_all_alike = np.linalg.inv(precisions.sum(axis=0) + prior_precision)

    def slopes(mean: Floats, covariance: Floats, before_labels: Floats) -> Slopes:
        """Satterthwaite (1946): the degrees of freedom fall with the variance's share that is due to tau."""
        before = np.diag(before_labels)
        due_to_tau = (1 - np.diag(if_all_alike) / before) * np.minimum(np.diag(covariance) / before, 1)
        freedom = (len(tasks) - 1 + _PRIOR_TASKS) / np.maximum(due_to_tau, 1e-3) ** 2
        return Slopes(mean, covariance + (design_effect - 1) * if_all_alike, freedom)

    messages, pulls = _messages(precisions[: len(others)], shifts[: len(others)], deviations)
    covariance = np.linalg.inv(messages.sum(axis=0) + prior_precision)
    mean = covariance @ pulls.sum(axis=0)
    shared = slopes(mean, covariance, covariance)
    if not target:
        return shared, shared

    close = covariance + np.diag(deviations)
    apart = close + np.diag(np.full(len(mean), np.mean(mean**2) + _GUESSED_SLOPE_VARIANCE))
    near, far = (_laplace(tasks[-1], n_classes, mean, prior) for prior in (close, apart))
    _, targets_mean, targets_covariance = far if far[0] + _APART_LOG_ODDS > near[0] else near
    return shared, slopes(targets_mean, targets_covariance, close)


def _fit_hierarchy(tasks: Sequence[Task], n_classes: int) -> tuple[Floats, Floats, Floats, Sequence[Task]]:
    """Each task's precision (T, D, D) and shift (T, D), tau^2 (D,), and the tasks with their noise."""
    n_columns, n_logits = tasks[0].X.shape[1], n_classes - 1
    weights = np.zeros((len(tasks), n_columns * n_logits))
    deviations = np.full(weights.shape[1], 1 / n_columns)
    for _ in range(_MOST_STEPS):
        expansions = [_expand(task, own, n_classes) for task, own in zip(tasks, weights, strict=True)]
        _, precisions, shifts = map(np.array, zip(*expansions, strict=True))
        messages, pulls = _messages(precisions, shifts, deviations)
        covariance = np.linalg.inv(messages.sum(axis=0) + np.eye(len(deviations)) / _SHARED_VARIANCE)
        shared = covariance @ pulls.sum(axis=0)
        departures = deviations * (pulls - messages @ shared)
        information = np.einsum("tjj->j", messages) - np.einsum("tjk,tjk->j", messages @ covariance, messages)

        by_column = np.array([(departures**2).sum(axis=0), deviations * information])
        deviations = np.repeat(_variances(*by_column.reshape(2, n_columns, n_logits).sum(axis=2)), n_logits)
        step = shared + departures - weights
        weights += _shortened(step)
        if np.abs(step).max() < _TOLERANCE:
            break
        if tasks[0].noise:
            tasks = _with_noise(tasks, weights, np.linalg.inv(precisions + np.diag(1 / deviations)))
    return precisions, shifts, deviations, tasks


def _with_noise(tasks: Sequence[Task], weights: Floats, covariances: Floats) -> list[Task]:
    """A task's squared errors over the rows that its weights have not used up, drawn towards all tasks'."""
    squares, rows_left = np.empty((2, len(tasks)))
    for number, task in enumerate(tasks):
        leverages = (task.X @ covariances[number] * task.X).sum(axis=1) / task.noise
        # Errors tend to be larger at far rows, which sway a slope most.
        sway = leverages / max(leverages.mean(), 1e-300) if len(leverages) else leverages
        errors = (task.labels - task.X @ weights[number]) ** 2
        squares[number] = max(errors.sum(), sway @ errors)
        rows_left[number] = len(task.labels) - leverages.sum()
    usual = squares.sum() / max(rows_left.sum(), 1.0) + _LEAST_NOISE
    noises = (squares + _PRIOR_ROWS * usual) / (rows_left + _PRIOR_ROWS)
    return [task._replace(noise=noise) for task, noise in zip(tasks, noises, strict=True)]


def _variances(squares: Floats, determined: Floats) -> Floats:
    """tau^2 = the sum of squared departures / the number of them that the data determine."""
    common = squares[:-1].sum() + _PRIOR_TASKS * _GUESSED_SLOPE_VARIANCE
    common /= determined[:-1].sum() + _PRIOR_TASKS
    guesses = np.append(np.full(len(squares) - 1, common), _GUESSED_INTERCEPT_VARIANCE)
    return (squares + _PRIOR_TASKS * guesses) / (determined + _PRIOR_TASKS)


def _messages(precisions: Floats, shifts: Floats, deviations: Floats) -> tuple[Floats, Floats]:
    """What each task says of w once v is integrated out: (I + precision tau^2)^-1 times both its terms."""
    blur = np.eye(len(deviations)) + precisions * deviations
    solved = np.linalg.solve(blur, np.concatenate([precisions, shifts[:, :, None]], axis=2))
    return np.ascontiguousarray(solved[:, :, :-1]), solved[:, :, -1]


def _laplace(task: Task, n_classes: int, mean: Floats, covariance: Floats) -> tuple[float, Floats, Floats]:
    """The log evidence, mode and covariance of one task's weights, under a Gaussian prior."""
    prior, weights = np.linalg.inv(covariance), mean.copy()
    for _ in range(_MOST_STEPS):
        log_likelihood, precision, shift = _expand(task, weights, n_classes)
        step = np.linalg.solve(precision + prior, shift + prior @ mean) - weights
        if np.abs(step).max() < _TOLERANCE:
            break
        weights += _shortened(step)
    occam = (weights - mean) @ prior @ (weights - mean)
    occam += np.linalg.slogdet(np.eye(len(mean)) + covariance @ precision)[1]
    return float(log_likelihood - occam / 2), weights + step, np.linalg.inv(precision + prior)


def _shortened(step: Floats) -> Floats:
    """Far from the mode, a full Newton step can overshoot."""
    return step / np.maximum(np.abs(step).max(axis=-1, keepdims=True) / _LONGEST_STEP, 1)


def _expand(task: Task, weights: Floats, n_classes: int) -> tuple[float, Floats, Floats]:
    """The log-likelihood, precision and shift: near `weights`, it is c + shift' w - w' precision w / 2."""
    if task.noise:
        squares = ((task.labels - task.X @ weights) ** 2).sum()
        return -squares / task.noise / 2, task.X.T @ task.X / task.noise, task.X.T @ task.labels / task.noise
    (n_rows, n_columns), basis = task.X.shape, contrasts(n_classes)
    n_logits = n_classes - 1
    log_proba = log_softmax(task.X @ weights.reshape(n_columns, n_logits) @ basis.T, axis=1)
    proba = np.exp(log_proba)
    expected = proba @ basis
    gradient = task.X.T @ (basis[task.labels] - expected)

    # By row: the covariance of the label's contrasts. The precision is its product with x x', summed.
    curvature = np.tensordot(proba, basis[:, :, None] * basis[:, None], 1)
    curvature -= expected[:, :, None] * expected[:, None]
    weighted = task.X[:, :, None] * curvature.reshape(n_rows, 1, n_logits**2)
    blocks = np.tensordot(weighted, task.X, (0, 0)).reshape(n_columns, n_logits, n_logits, n_columns)
    precision = blocks.transpose(0, 1, 3, 2).reshape(len(weights), len(weights))
    log_likelihood = log_proba[np.arange(n_rows), task.labels].sum()
    return log_likelihood, precision, gradient.ravel() + precision @ weights
