"""The shares of a task's candidates: stacking over all tasks, and then Bayes' rule on the task's own labels.

The *usual* blend is the one that best predicts all tasks' held-out labels (Wolpert, 1992; Yao, Vehtari,
Simpson and Gelman, 2018):

    w = argmax of  N * mean over the rows of log(sum_m w_m p_m(label))  +  sum_m prior_m log w_m

However many rows there are, they count as N, since most are not this task's. A candidate whose mean
log-likelihood is d behind the best keeps exp(-(d / far)^2) of its share: far behind, it only hedges for tasks
that mix concepts.

A task then weighs the usual blend against a few others, such as each candidate by itself:

    p(blend b | its labels)  ~  odds_b * product over its rows of sum_m b_m p_m(label | its other items)

So a few labels leave the usual blend nearly as it is, and many can overrule it. The usual blend is judged by
its members' mean log-likelihood instead, since its own would hide a member that is plainly wrong for this
task.
"""

import numpy as np
from scipy.special import softmax

from reltask.support.arrays import Floats

_ROWS_WORTH = 400  # N
_PRIOR_ROWS = 4.0
_POOLS_PRIOR_SHARE = 0.6
_STEPS = 50
_LEAST_LOG_LIKELIHOOD = -700.0  # so that a share of 0 times it is 0
_FAR = 0.08


def usual_blend(held_out: Floats, has_pool: bool) -> Floats:
    """By expectation maximisation. `held_out` is (candidates, rows), with any pool first."""
    prior = np.ones(len(held_out))
    if has_pool and len(prior) > 1:
        prior[0] = (len(prior) - 1) * _POOLS_PRIOR_SHARE / (1 - _POOLS_PRIOR_SHARE)
    shares = prior = prior / prior.sum()
    likelihoods = np.exp(held_out) + 1e-300
    rows_worth = min(_ROWS_WORTH, held_out.shape[1])
    for _ in range(_STEPS if rows_worth else 0):
        responsibility = shares * (likelihoods @ (1 / (shares @ likelihoods))) / held_out.shape[1]
        shares = (rows_worth * responsibility + _PRIOR_ROWS * prior) / (rows_worth + _PRIOR_ROWS)
    scores = held_out.mean(axis=1)
    shares = shares * np.exp(-(((scores.max() - scores) / _FAR) ** 2))
    return shares / shares.sum()


def weigh(blends: Floats, odds: Floats, held_out: Floats) -> tuple[Floats, Floats]:
    """Each candidate's share, and each label's held-out log-likelihood under the result.

    `blends` is (blends, candidates), with the usual one first. `held_out` is (candidates, labels).
    """
    by_row = np.log(blends @ np.exp(held_out) + 1e-300)
    by_row[0] = blends[0] @ np.maximum(held_out, _LEAST_LOG_LIKELIHOOD)
    log_weights = np.log(odds + 1e-300) + by_row.sum(axis=1)
    without_each_row = softmax(log_weights[:, None] - by_row, axis=0).T @ blends
    left_out = np.log((without_each_row * np.exp(held_out.T)).sum(axis=1) + 1e-300)
    return softmax(log_weights) @ blends, left_out
