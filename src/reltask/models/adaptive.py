"""The classifier that gains from relevant data and is not hurt by the rest."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state
from tqdm import tqdm

from reltask.models.base import TaskClassifier, TaskData
from reltask.models.experts.axes import Axes
from reltask.models.experts.gaussians import Scales
from reltask.models.experts.search import Account, Search
from reltask.models.experts.summary import Relevance, condense
from reltask.models.experts.target import Target, unrelated
from reltask.models.predictive import Predictive
from reltask.support.arrays import Floats, Ints
from reltask.support.threads import one_thread

_UNRELATED_CHANCE = 0.05  # that the sources do not even tell how steep the target is
_MATTERS = 1e-3


class AdaptiveTransferClassifier(TaskClassifier):
    """The sources share a pool of logistic experts. The target is near one of them, a mix of two, or new.

    Each source's rows are labelled by one or two experts, from which it deviates by a learned amount.
    Predictions average over what the pool may be, and over the target's place in it. There is nothing to
    tune; docs/adaptive.md has the model.

    target: the task to predict.
    random_state: seeds the search for the pool.
    verbose: shows a progress bar on stderr.

    Fitted, in the order of `sources_`:
        `relevance_`: the expected share of a source's rows that an expert of the target's labelled.
        `relevance_interval_` (sources, 2): the 95% posterior interval of that share.
    Also:
        `row_relevance_`: for each training row, the probability that it is such a row; 1 for the target's.
        `no_transfer_probability_`: the probability that the target shares no expert with any source.
        `coef_` (1, d), `intercept_` (1,): the posterior mean of the target's weights, in the units of X.
        `converged_`: whether the target's fit settled under every hypothesis that matters.
    """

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
        axes = Axes.of(data)
        rows, n_target = axes.signed_rows(data), data.bounds[1]
        expected = Scales.expected(rows.shape[1], axes.n_varying)
        target, source_bounds = Target(rows[:n_target], expected), data.bounds[1:] - n_target
        accounts = self._search(rows[n_target:], source_bounds, target, expected)

        groups = [target.weigh(unrelated(expected)), *(account.findings for account in accounts)]
        priors = [_UNRELATED_CHANCE, *((1 - _UNRELATED_CHANCE) * account.chance for account in accounts)]
        findings, sizes = [found for group in groups for found in group], list(map(len, groups))
        with np.errstate(divide="ignore"):
            chances = softmax(np.log(priors).repeat(sizes) + [found.log_weight for found in findings])

        relevance = Relevance(source_bounds)
        for account, its_chances in zip(accounts, np.split(chances, np.cumsum(sizes))[1:-1], strict=True):
            relevance.add(account.labelling, account.findings, its_chances)
        self.relevance_, self.relevance_interval_ = relevance.of_sources, relevance.intervals
        self.row_relevance_ = data.in_callers_order(
            np.append(np.ones(n_target), relevance.of_rows.clip(0, 1))
        )
        self.no_transfer_probability_ = min(1.0, float(chances @ [not found.experts for found in findings]))
        self.converged_ = bool(chances @ [not found.converged for found in findings] < _MATTERS)

        predictive = condense(findings, chances, axes, rows)
        self.coef_, self.intercept_ = data.scaling.in_units_of_x(predictive.shares[None] @ predictive.weights)
        return predictive

    def _search(self, rows: Floats, bounds: Ints, target: Target, expected: Scales) -> list[Account]:
        if not len(rows):
            return []
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        search = Search(rows, bounds, expected, rng)
        with tqdm(
            total=search.n_steps, desc="Fitting", unit="sweep", leave=False, disable=not self.verbose
        ) as bar:
            return search.accounts(target, bar.update)
