"""RSM and TCM as one would first write them: vectorised numpy under scipy's conjugate gradient.

They minimise the same objectives as reltask's estimators, on standardised features, so values compare.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logsumexp

from reltask.support.arrays import Array, Floats

Objective = Callable[[Floats], tuple[float, Floats]]


def signed_design(X: Floats, y: Array) -> Floats:
    return np.column_stack([(X - X.mean(0)) / X.std(0), np.ones(len(X))]) * (2.0 * y - 1)[:, None]


def rsm(X: Floats, y: Array, tasks: Array, alpha: float) -> tuple[Objective, int, int]:
    """The objective, and how many weights and other parameters it has. Rows are sorted by task."""
    rows, n_tasks = signed_design(X, y), tasks.max() + 1
    firsts = np.searchsorted(tasks, np.arange(n_tasks))
    n_weights = n_tasks * rows.shape[1]

    def objective(theta: Floats) -> tuple[float, Floats]:
        weights, logits = theta[:n_weights].reshape(n_tasks, -1), theta[n_weights:]
        share = np.concatenate([[1.0], expit(logits)])[tasks]
        shared, own = expit(rows @ weights[0]), expit(np.einsum("ij,ij->i", rows, weights[tasks]))
        probability = share * shared + (1 - share) * own + 1e-300
        relevant = share * shared / probability
        slopes = np.add.reduceat(rows * ((1 - relevant) * (1 - own))[:, None], firsts)
        slopes[0] = (relevant * (1 - shared)) @ rows
        logit_slopes = np.add.reduceat(relevant - share, firsts)[1:]
        return _with_prior(np.log(probability).sum(), weights, slopes, logits, logit_slopes, alpha)

    return objective, n_weights, n_tasks - 1


def tcm(X: Floats, y: Array, tasks: Array, alpha: float, clusters: int = 3) -> tuple[Objective, int, int]:
    rows, n_tasks = signed_design(X, y), tasks.max() + 1
    firsts = np.searchsorted(tasks, np.arange(n_tasks))
    n_weights = 2 * clusters * rows.shape[1]

    def objective(theta: Floats) -> tuple[float, Floats]:
        weights = theta[:n_weights].reshape(2 * clusters, -1)
        logits, gamma_logits = np.split(theta[n_weights:], [clusters])
        log_gamma = -np.log(clusters) if alpha else log_softmax(gamma_logits.reshape(n_tasks, -1), axis=1)
        share, sigmoids = expit(logits), expit(rows @ weights.T)
        first, second = sigmoids[:, 0::2], sigmoids[:, 1::2]
        probability = share * first + (1 - share) * second + 1e-300
        joint = np.add.reduceat(np.log(probability), firsts) + log_gamma
        by_task = logsumexp(joint, axis=1, keepdims=True)
        membership = np.exp(joint - by_task)
        in_cluster, from_first = membership[tasks], share * first / probability
        slopes = np.empty_like(weights)
        slopes[0::2] = (in_cluster * from_first * (1 - first)).T @ rows
        slopes[1::2] = (in_cluster * (1 - from_first) * (1 - second)).T @ rows
        logit_slopes = (in_cluster * (from_first - share)).sum(axis=0)
        value, gradient = _with_prior(by_task.sum(), weights, slopes, logits, logit_slopes, alpha)
        return value, gradient if alpha else np.append(gradient, np.exp(log_gamma) - membership)

    return objective, n_weights, clusters + (0 if alpha else n_tasks * clusters)


def fit(model: tuple[Objective, int, int], starts: int, max_iter: int, seed: int) -> float:
    """The best objective of `starts` random starts."""
    objective, n_weights, n_others = model
    rng = np.random.default_rng(seed)
    thetas = [np.append(0.4 * rng.standard_normal(n_weights), np.zeros(n_others)) for _ in range(starts)]
    options = {"maxiter": max_iter}
    return min(minimize(objective, theta, jac=True, method="CG", options=options).fun for theta in thetas)


def _with_prior(
    log_likelihood: float, weights: Floats, slopes: Floats, logits: Floats, logit_slopes: Floats, alpha: float
) -> tuple[float, Floats]:
    if not alpha:
        return -log_likelihood, -np.append(slopes, logit_slopes)
    precision = np.append(np.full(weights.shape[1] - 1, alpha), min(alpha, 0.25))
    penalty = (precision * weights**2).sum() / 2 + (np.logaddexp(0, logits) + np.logaddexp(0, -logits)).sum()
    return penalty - log_likelihood, np.append(
        precision * weights - slopes, np.tanh(logits / 2) - logit_slopes
    )
