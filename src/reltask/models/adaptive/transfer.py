"""What the adaptive classifier and regressor share: their parameters, their fit, and its findings."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, cast

from tqdm import tqdm

from reltask.models.adaptive.all_tasks import Transfer
from reltask.models.adaptive.estimator import PoolEstimator, Target
from reltask.models.adaptive.experts import Experts
from reltask.models.adaptive.features.space import FeatureSpace
from reltask.models.adaptive.pool.relevance import Relevance
from reltask.models.adaptive.rows import TaskRows
from reltask.models.base import generator
from reltask.support.arrays import Array, Floats


class _Target(Target):
    @cached_property
    def relevance(self) -> Relevance:
        """Of the sources and of all rows."""
        number = None if self.task is None else int(self.with_rows.numbers[self.task])
        found = self._experts.relevance(number, self.placed)
        return Relevance(
            found.of_tasks[self.sources],
            found.intervals[self.sources],
            self.with_rows.for_every_row(found.of_rows),
        )

    @cached_property
    def no_transfer_probability(self) -> float:
        return self._experts.no_transfer_probability(self.placed) if len(self.sources) else 1.0

    @property
    def _experts(self) -> Experts:
        return cast(Experts, self.with_rows.transfer)


@dataclass(kw_only=True, repr=False, eq=False)
class AdaptiveTransfer(PoolEstimator):
    target: Any = field(default=None, kw_only=False)
    feature_groups: Any = None
    random_state: Any = None
    verbose: bool = False

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **PoolEstimator._parameter_constraints,
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }
    _target_type = _Target

    @property
    def relevance_(self) -> Floats:
        """For each of `sources_`, the expected share of its rows that the target's expert labelled."""
        return self._target.relevance.of_tasks

    @property
    def relevance_interval_(self) -> Floats:
        """The 95% interval of each source's share."""
        return self._target.relevance.intervals

    @property
    def row_relevance_(self) -> Floats:
        """For each training row, the probability that the target's expert labelled it."""
        return self._target.relevance.of_rows

    @property
    def no_transfer_probability_(self) -> float:
        """The probability that the target follows no expert of the sources'."""
        return self._target.no_transfer_probability

    def _fit_transfer(self, rows: TaskRows, groups: Array) -> tuple[FeatureSpace, Transfer]:
        with tqdm(total=4, desc="Fitting regressions", leave=False, disable=not self.verbose) as progress:

            def announce(step: str) -> None:
                progress.set_description(step, refresh=False)
                progress.update()

            experts = Experts.fit(rows, groups, generator(self.random_state), announce)
        return experts.space, experts
