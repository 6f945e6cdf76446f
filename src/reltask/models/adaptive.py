"""The classifier that gains from relevant data and is not hurt by the rest."""

from itertools import islice
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state
from tqdm import tqdm

from reltask.models.base import TaskClassifier, TaskData
from reltask.models.experts.axes import Axes, one_thread
from reltask.models.experts.gaussians import Gaussians, Scales
from reltask.models.experts.pool import P, chain
from reltask.models.experts.shares import GRID
from reltask.models.experts.target import condition, merge
from reltask.models.predictive import Predictive


class AdaptiveTransferClassifier(TaskClassifier):
    """The sources share a pool of logistic experts; the target is near one of them, or near none."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TaskClassifier._parameter_constraints,
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def __init__(self, target: Any = None, *, random_state: Any = None, verbose: bool = False) -> None:
        self.target = target
        self.random_state = random_state
        self.verbose = verbose

    @one_thread()
    def _fit_tasks(self, data: TaskData) -> Predictive:
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        axes = Axes.of(data)
        rows = axes.signed_rows(data)
        expected = Scales.expected(rows.shape[1], axes.n_varying)
        first = data.bounds[1]
        bounds, n_sources = data.bounds[1:] - first, data.n_tasks - 1
        states, weights = [], []
        if n_sources:
            scores = []
            for start in tqdm(P["starts"].split(","), disable=not self.verbose):
                run = list(
                    islice(
                        chain(rows[first:], bounds, expected, start, rng),
                        P["sweeps"] - P["keep"] * P["gap"],
                        P["sweeps"],
                    )
                )
                scores.append(np.mean([s.score for s in run]))
                states += run[P["gap"] - 1 :: P["gap"]]
            w = softmax(P["temp"] * np.array(scores)) * (1 - P["floor"])
            w[0] += P["floor"]
            weights = np.repeat(w, P["keep"]) / P["keep"]
            self._debug = (scores, states)
        hyps = []
        null = 0.0
        learned = np.zeros(rows.shape[1])
        for t, (state, weight) in enumerate(zip(states, weights)):
            if weight < 0.003:
                continue
            users = np.bincount(state.expert_of.ravel(), (state.shares > 0).ravel(), len(state.experts.mean))
            odds = np.where(users > 0, (users - P["sig"]) / (np.maximum(n_sources - users, 0) + 1), 0)
            new = (P["sig"] * np.count_nonzero(users) + 0.5) / (n_sources + 1)
            total = odds.sum() + new
            null += weight * new / total
            learned += weight * np.log(state.scales.expert + state.scales.deviation)
            for k in np.argsort(-odds)[: min(12, np.count_nonzero(users))]:
                mean = state.experts.mean[k]
                for factor, share in P["devs"]:
                    cov = (
                        state.experts.covariance[k]
                        + np.diag(factor * state.scales.deviation)
                        + P["steepvar"] * factor * np.outer(mean, mean)
                    )
                    hyps.append(((1 - P["null"]) * weight * odds[k] / total * share, mean, cov, t, k))
        null = P["null"] + (1 - P["null"]) * null
        zero = np.zeros(rows.shape[1])
        for factor, share in ((1 / 16, 0.1), (0.25, 0.1), (1, 0.1), (4, 0.1), (16, 0.1)):
            v = expected.expert * factor
            v[-1] = expected.expert[-1]
            hyps.append((null * share, zero, np.diag(v), -1, -1))
        if n_sources:
            hyps.append((null * 0.5, zero, np.diag(np.exp(learned)), -1, -1))
        fits = [condition(rows[:first], h[1], h[2]) for h in hyps]
        post = softmax(np.log([h[0] for h in hyps]) + [f[2] for f in fits])
        self.converged_ = all(f[3] for f, p in zip(fits, post) if p > 1e-3)
        self.no_transfer_probability_ = float(sum(p for p, h in zip(post, hyps) if h[3] < 0))
        row = np.zeros(len(rows))
        row[:first] = 1
        dist = np.zeros((n_sources, len(GRID)))
        for t, state in enumerate(states):
            pk = np.zeros(len(state.experts.mean))
            for p, h in zip(post, hyps):
                if h[3] == t:
                    pk[h[4]] += p
            a, b = pk[state.expert_of].T
            row[first:] += np.repeat(a, np.diff(bounds)) * state.from_first + np.repeat(
                b, np.diff(bounds)
            ) * (1 - state.from_first)
            same = state.expert_of[:, 0] == state.expert_of[:, 1]
            dist += (
                np.where(same, 0, a)[:, None] * state.chances
                + np.where(same, 0, b)[:, None] * state.chances[:, ::-1]
            )
            dist[:, -1] += same * a
        dist[:, 0] += np.maximum(1 - dist.sum(axis=1), 0)
        self.relevance_ = np.clip(dist @ GRID, 0, 1)
        cdf = dist.cumsum(axis=1)
        self.relevance_interval_ = np.column_stack([GRID[(cdf >= q).argmax(axis=1)] for q in (0.05, 0.95)])
        self.row_relevance_ = data.in_callers_order(np.clip(row, 0, 1))
        shares, parts = merge(
            post, Gaussians(np.array([f[0] for f in fits]), np.array([f[1] for f in fits])), 64
        )
        predictive = axes.predictive(shares, *parts)
        self.coef_, self.intercept_ = data.scaling.in_units_of_x((shares @ predictive.weights)[None])
        return predictive
