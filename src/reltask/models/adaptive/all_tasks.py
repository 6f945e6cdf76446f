"""A fit of all tasks. It never changes, and gives any task's prediction with no new search.

    p(label | x, task) = fit_task(what the other tasks say of it, its own rows)

Its methods number tasks and rows as the caller did. Inside, both are in the order of `TaskRows`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from reltask.models.adaptive.agreement import kappa
from reltask.models.adaptive.candidates import Ready, TaskFit, TaskPrior, fit_task
from reltask.models.adaptive.features.blocks import NUMBERS, DenseBlock
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.likelihood import Likelihood
from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.adaptive.pool.hypotheses import Hypotheses
from reltask.models.adaptive.pool.placement import condense
from reltask.models.adaptive.predictive import Components, FeatureMap
from reltask.models.adaptive.rows import TaskRows, spread_rows
from reltask.models.adaptive.task_trees import TaskTrees
from reltask.models.adaptive.visits import Counted
from reltask.support.arrays import Floats, Ints, Matrix
from reltask.support.threads import one_thread

_TYPICAL_ROWS = 2000  # over which a curved model's slopes are averaged
_MOST_PRIOR_COMPONENTS = 32
_COMPARED_CELLS = 100_000  # tasks times the rows on which they are compared
_FEWEST_COMPARED, _MOST_COMPARED = 300, 3000


class Transfer(Protocol):
    """What the other tasks offer to one of the tasks, or for None to a new one.

    `fresh` is the share of their evidence that is on other items than the task's own.
    """

    @property
    def alone_odds(self) -> float: ...

    @property
    def converged(self) -> bool: ...

    @property
    def task_trees(self) -> TaskTrees | None: ...

    def hypotheses(self, task: int | None, rows: Observed, fresh: float) -> Hypotheses | None: ...

    def ready(self, task: int | None, fresh: float) -> list[Ready]: ...


class Placed(NamedTuple):
    """A task's fit, and the hypotheses that it weighed, without their Gaussians."""

    fit: TaskFit
    tried: Hypotheses | None


class Line(NamedTuple):
    """In scikit-learn's form, and the units of X."""

    slopes: Floats
    intercepts: Floats


@dataclass(frozen=True)
class AllTasks:
    space: FeatureSpace  # of the rows that count: of an item's visits, only some
    transfer: Transfer
    numbers: Ints  # of each of the caller's tasks, in the space's rows
    _placed: dict[int, Placed] = field(default_factory=dict, repr=False)  # each task is worked out once

    def of_task(self, task: int) -> Placed:
        number = int(self.numbers[task])
        if number not in self._placed:
            rows = self.space.rows
            design = self.space.design(rows.span(number))
            self._placed[number] = self._place(
                number, rows.of_task(number), design, self.space.fresh_share(number)
            )
        return self._placed[number]

    def of_new_task(self, rows: TaskRows) -> Placed:
        rows = rows.take(Counted.of(rows).rows)
        return self._place(None, rows, self.space.feature_map.design(rows.X), 1.0)

    @cached_property
    def new_task_prior(self) -> TaskPrior:
        """What a new task starts from, where these rows are no longer at hand."""
        no_rows = self.likelihood.observed(self.space.design(slice(0)), self.space.rows.labels[:0])
        hypotheses = self.transfer.hypotheses(None, no_rows, 1.0)
        return self._prior(None, hypotheses and condense(hypotheses.components, _MOST_PRIOR_COMPONENTS), 1.0)

    def label_probability(self, tasks: Iterable[int]) -> Floats:
        """Of each row's label under its task's model, without that row. `tasks` must go through them all."""
        whole, counted = self._whole, self._counted
        probability = np.empty(len(whole.rows))
        is_spare = np.ones(len(whole.rows), dtype=bool)
        is_spare[counted.rows] = False
        for task in tasks:
            fit, span = self.of_task(task).fit, whole.rows.span(self.numbers[task])
            probability[span][~is_spare[span]] = fit.label_probability
            spare = span.start + np.flatnonzero(is_spare[span])  # visits that the task's fit left out
            if len(spare):
                [rule] = self.rules([(task, whole.rows.order[spare])])
                probability[spare] = whole.rows.likelihood.under_rule(
                    rule, whole.rows.labels[spare], 0 * spare
                )
        return whole.rows.in_callers_order(probability)

    def for_every_row(self, of_counted: Floats) -> Floats:
        """A visit that did not count gets the figure of one that did."""
        return self._whole.rows.in_callers_order(of_counted[self._counted.stand_ins])

    def rules(self, requests: Iterable[tuple[int, Ints]]) -> Iterator[Floats]:
        """For each task and some training rows: what that task's mean weights expect of their labels.

        The rows' scores are those of the folds that did not see them. Trees that see the task have no such
        scores for another task's rows, and are left out.
        """
        space, asked = self._whole, None
        for task, rows in requests:
            if rows is not asked:
                asked = rows
                X = space.rows.X[space.rows.places[rows]]
                design = space.design(space.rows.places[rows])
            predictive = self.of_task(task).fit.predictive.without_task_trees()
            yield predictive.rule(X, {space.feature_map: design})

    @property
    def counted_rows(self) -> Ints:
        """The training rows that count, task after task, in an order that their sorting does not change."""
        return self.space.rows.order

    def compared_rows(self, n_tasks: int) -> Ints:
        """A sample of all tasks' rows, on which so many tasks can be compared."""
        count = int(np.clip(_COMPARED_CELLS // n_tasks, _FEWEST_COMPARED, _MOST_COMPARED))
        return self.counted_rows[spread_rows(len(self.counted_rows), count)]

    def agreement(self) -> Floats:
        rows = self.compared_rows(len(self.numbers))
        return kappa(np.array(list(self.rules((task, rows) for task in range(len(self.numbers))))))

    @property
    def likelihood(self) -> Likelihood:
        return self.space.rows.likelihood

    @property
    def design_effect(self) -> float:
        return self.space.design_effect

    @property
    def numbers_block(self) -> DenseBlock | None:
        """How the columns of numbers are scaled."""
        blocks = (fit.scores.block for fit in self.space.fits if self.space.group_of(fit) == NUMBERS)
        return next((block for block in blocks if isinstance(block, DenseBlock)), None)

    def scores_beside(self, columns: Ints, rows: Ints) -> Floats:
        """(rows, scores): the held-out scores of training rows that do not use these columns."""
        places = self._whole.rows.places[rows]
        fits = [fit for fit in self._whole.fits if not np.isin(fit.scores.block.columns, columns).any()]
        scores = [np.concatenate(fit.held_out[places].transpose(1, 0, 2), axis=1) for fit in fits]
        return np.hstack([np.empty((len(rows), 0)), *scores])

    def line(self, features: FeatureMap, weights: Floats, centre: Matrix | None = None) -> Line:
        """Averaged over typical rows, or else at a `centre`."""
        rows = self.space.rows
        at = rows.X[spread_rows(len(rows), _TYPICAL_ROWS)] if centre is None else centre
        with one_thread():
            slopes, intercepts = features.line(weights, at)
        return Line(rows.likelihood.in_sklearns_form(slopes.T), rows.likelihood.in_sklearns_form(intercepts))

    @property
    def _whole(self) -> FeatureSpace:
        return self.space.whole or self.space

    @cached_property
    def _counted(self) -> Counted:
        return Counted.of(self._whole.rows)

    @one_thread()
    def _place(self, task: int | None, rows: TaskRows, design: Floats, fresh: float) -> Placed:
        observed = rows.likelihood.observed(design, rows.labels)
        tried = self.transfer.hypotheses(task, observed, fresh)
        fit = fit_task(self._prior(task, tried and tried.components, fresh), rows, design)
        return Placed(fit, tried and tried._replace(means=np.empty(0), covariances=np.empty(0)))

    def _prior(self, task: int | None, pool: Components | None, fresh: float) -> TaskPrior:
        ready = self.transfer.ready(task, fresh)
        return TaskPrior(
            self.space.feature_map,
            self.space.groups,
            pool,
            ready,
            self.transfer.alone_odds,
        )
