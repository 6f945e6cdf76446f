"""All the held-out rows that speak of the target: its own, and its stand-ins'. `borrowing` weighs them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from reltask.support.arrays import Floats
from reltask.tables.answers.borrowing import (
    NO_ESTIMATE,
    TAU,
    Estimate,
    Normals,
    Others,
    Tally,
    borrow_share,
    normal,
    t_interval,
)
from reltask.tables.answers.held_out import OURS, TARGET_ONLY, HeldOut
from reltask.tables.answers.held_out_numbers import HeldOutNumbers
from reltask.tables.answers.stand_ins import StandIns

GAIN_LEVEL, SCORE_LEVEL = 0.9, 0.95
_APART = 0.05  # the probability that the target follows a rule of its own, before its labels are seen
_GAIN_IF_APART = normal(0.0, 0.05**2)
_CONFLICT = 0.8  # the probability of that from which the report says so
_PER_EXPECTED_GAIN = 0.6  # how much of what the model expects to gain comes true


@dataclass(frozen=True)
class Evidence:
    own: HeldOut | None
    stand_ins: StandIns = field(default_factory=StandIns)

    @cached_property
    def others(self) -> list[HeldOut]:
        return [stand_in.held_out for stand_in in self.stand_ins.tried]

    @cached_property
    def held_out(self) -> list[HeldOut]:
        return [self.own, *self.others] if self.own else self.others

    def with_threshold(self, threshold: float | None) -> Self:
        """The same, for a model that predicts the positive class from this probability."""

        def cut(held_out: Any) -> HeldOut:
            return replace(held_out, threshold=threshold)

        if threshold is None:
            return self
        tried = [replace(stand_in, held_out=cut(stand_in.held_out)) for stand_in in self.stand_ins.tried]
        return type(self)(self.own and cut(self.own), replace(self.stand_ins, tried=tried))

    @cached_property
    def apart(self) -> float:
        """The probability that the target is not one more task like its stand-ins.

        It asks how well each task's labels follow a model that has seen none of them. If the target is apart,
        they follow it about as well as shuffled labels would, give or take half the stand-ins' figure.
        """
        target = self.stand_ins.target_as_new_task
        if target is None:
            return 0.0
        tasks = [stand_in.as_new_task for stand_in in self.stand_ins.tried]
        others = Others([task.mean(task.beyond_shuffled()) for task in tasks])
        if_alike = others.prior()
        if_apart = normal(0.0, if_alike.variance + (if_alike.mean / 2) ** 2)
        own = target.mean(target.beyond_shuffled())
        # Labels that follow the model better than the stand-ins' do are no sign of another rule.
        measured, noise = min(own.value, if_alike.mean), others.noise(own)
        log_odds = if_apart.log_density(measured, noise) - if_alike.log_density(measured, noise)
        return float(expit(logit(_APART) + log_odds))

    @property
    def is_in_conflict(self) -> bool:
        return self.apart > _CONFLICT

    @cached_property
    def has_signal(self) -> bool:
        """Whether anything shows that the model has learned from the columns."""
        counted = [self.own] if self.own and self.is_in_conflict else self.held_out
        if sum(one.signal() for one in counted) > 0:
            return True
        if self.is_numeric:
            return bool(self.mean(lambda one: one.beyond_shuffled()).low > 0)
        return bool(self.auc(OURS).low > 0.5)

    @property
    def is_numeric(self) -> bool:
        return any(isinstance(one, HeldOutNumbers) for one in self.held_out)

    def gain(self, baseline: str) -> Estimate:
        """On fresh rows, with a 90% interval."""
        own = self.own and self.own.mean(self.own.gain(baseline))
        if not self.others:
            return t_interval(own, GAIN_LEVEL) if own else NO_ESTIMATE
        others = Others(
            [one.mean(gains) for one, gains in zip(self.others, self._gains(baseline), strict=True)]
        )
        gain = self.gain_prior(others)
        if own:
            gain = gain.given(own.value, others.noise(own))
        return gain.widened(others.luck()).estimate(GAIN_LEVEL)

    def gain_prior(self, others: Others) -> Normals:
        return others.prior().mixed_with(_GAIN_IF_APART, self.apart)

    def mean(self, by_row: Callable[[Any], Floats], tau: float = TAU) -> Estimate:
        own = self.own and self.own.mean(by_row(self.own))
        if not self.others:
            return t_interval(own, SCORE_LEVEL) if own else NO_ESTIMATE
        others = Others([one.mean(by_row(one)) for one in self.others], tau)
        mean = others.prior()
        if own:
            noise = others.noise(own)
            mean = mean.given(own.value, noise).mixed_with(normal(own.value, noise), self.apart)
        return mean.widened(others.luck()).estimate(SCORE_LEVEL)

    def share(self, tally: Callable[[Any], Tally]) -> Estimate:
        if not self.held_out:
            return NO_ESTIMATE
        found = borrow_share(tally(self.own) if self.own else None, list(map(tally, self.others)), self.apart)
        return Estimate(*map(float, found))

    def auc(self, model: str) -> Estimate:
        return self.share(lambda held_out: held_out.auc(model))

    def _gains(self, baseline: str) -> list[Floats]:
        """Each stand-in's, (draws, rows).

        How badly the target alone does is much a matter of which rows were labelled. The model can see that
        without fresh labels, as the gain that it expects. So each draw is moved to the target's expectation.
        """
        gains = [one.gain(baseline) for one in self.others]
        if baseline != TARGET_ONLY or np.isnan(self.stand_ins.targets_expected_gain):
            return gains
        expected = [stand_in.expected_gains for stand_in in self.stand_ins.tried]
        # Far beyond the stand-ins', it only shows that the other tasks' rows are foreign to the target.
        of_target = min(self.stand_ins.targets_expected_gain, np.concatenate(expected).max())
        return [
            by_row + _PER_EXPECTED_GAIN * (of_target - of_draws)[:, None]
            for by_row, of_draws in zip(gains, expected, strict=True)
        ]
