"""Every constant of the pool's prior. docs/adaptive.md says how they were chosen."""

from dataclasses import dataclass
from typing import NamedTuple


class Relation(NamedTuple):
    """How a task may follow an expert: its weights are steepness * the expert's + a deviation."""

    probability: float
    steepness: float
    steepness_spread: float  # a standard deviation
    deviation: float  # times the variance that the pool has learned
    intercept: float  # a further variance


@dataclass(frozen=True)
class Priors:
    # The hyperpriors expect these variances of a logit, each with the weight of one observed coefficient.
    expert_variance: float = 4.0
    deviation_variance: float = 0.5
    deviation_variance_for_numbers: float = 0.125  # a number says more than a class, so it needs less room
    # A learned score is a calibrated logit already: its weight's variance is this share of an intercept's.
    score_variance: float = 0.25
    # Their tails fall by e with each `tail` of a logit's deviation: separable rows put no limit on steepness.
    tail: float = 4.0
    # In `HierarchicalClassifier`, a slope's spread is drawn towards all slopes' with the weight of so many
    # tasks.
    pooling: float = 2.0
    # Of an expert's users, so that one user says little and two say much more.
    discount: float = 0.75

    # The noise in a sum of evidences grows with the root of their number, and no chain's model is true.
    trust: float = 0.6
    least_hierarchy: float = 0.04  # so that a task with no labels is not bet on one chain's experts
    # Mixtures of experts can also fit the mere shape of a number's errors, such as many zeros. None of those
    # experts gives a task's mean. If the experts are real, a few numbers overrule this share of a single one.
    least_hierarchy_for_numbers: float = 0.5
    gain_from_shape: float = 0.05  # in log evidence per row: several experts must beat one by more

    # The task that is being placed.
    unrelated: float = 0.04  # the other tasks do not even tell how steep it is
    least_new: float = 0.06  # it has a new expert, even if all other tasks agree
    any_expert: float = 0.35  # it picks among the experts that label a whole task, however few use them
    mixed: float = 0.1  # the odds that it mixes two experts, if all other tasks mix the same two
    whole_bonus: float = 5.0  # it prefers an expert that several tasks follow throughout
    relations: tuple[Relation, ...] = (
        Relation(0.2, 1.0, 0.0, 0.1, 0.0),  # the expert itself
        Relation(0.44, 1.0, 0.0, 1.0, 0.0),  # one more task
        Relation(0.15, 1.0, 0.0, 1.0, 2.0),  # with a base rate of its own
        Relation(0.11, 1.0, 0.0, 4.0, 2.0),  # a distant relative
        Relation(0.07, 2.0, 0.5, 0.25, 0.0),  # with cleaner labels
        Relation(0.03, 0.4, 0.2, 1.0, 0.0),  # with noisier labels
    )
    # One of many experts with a single user is too unlikely to be worth six hypotheses.
    lone_relations: tuple[Relation, ...] = (Relation(1.0, 1.0, 0.0, 0.5, 0.0),)
    # Probabilities of multiples of the expected variance, for an unrelated task.
    unrelated_scales: tuple[tuple[float, float], ...] = (
        (0.1, 1 / 16), (0.2, 1 / 4), (0.3, 1.0), (0.25, 4.0), (0.12, 16.0), (0.03, 128.0),
    )  # fmt: skip


PRIORS = Priors()
