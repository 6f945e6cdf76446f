"""A Markov chain over which experts there are and which sources they label, and its starts."""

from typing import NamedTuple

import numpy as np

from reltask.models.experts.gaussians import (
    NOBODY,
    Gaussians,
    Scales,
    expert_posteriors,
    gather,
    lift,
    rescale,
)
from reltask.models.experts.moves import MAX_OPTIONS, Sources, sweep
from reltask.models.experts.sites import Messages
from reltask.models.experts.task import N_CELLS
from reltask.support.arrays import Floats, Ints

_STEEPER = 8.0  # than the hyperprior expects: flat experts would settle on the blur of two concepts
_CLOSER = 0.2


class Structure(NamedTuple):
    """One state of a chain."""

    experts: Gaussians
    pairs: Ints  # (S, 2): each source's experts; the second may be NOBODY
    chances: Floats  # (S, N_CELLS): the posterior of the first expert's share, where there are two
    from_first: Floats  # (n,): the probability that the first expert labelled each row
    scales: Scales
    score: float  # the sum of each source's log evidence, given the others


class Chain:
    """Structures that follow from a start, one sweep at a time."""

    def __init__(self, rows: Floats, bounds: Ints, expected: Scales, rng: np.random.Generator) -> None:
        n_sources, size = len(bounds) - 1, rows.shape[1]
        self.sources = Sources(
            rows=rows,
            bounds=bounds,
            expert_of=np.tile([0, NOBODY], n_sources),
            sites=np.zeros(4 * len(rows)),
            messages=Messages.empty(2 * n_sources, size),
            lifted=Messages.empty(2 * n_sources, size),
            chances=np.zeros((n_sources, N_CELLS)),
            from_first=np.ones(len(rows)),
        )
        self.pairs = self.sources.expert_of.reshape(-1, 2)
        self.scales = self.expected = expected
        self.rng = rng
        self.turn = 0

    def steepen(self) -> None:
        expert = np.append(_STEEPER * self.expected.expert[:-1], self.expected.expert[-1])
        self.scales = Scales(expert, _CLOSER * self.expected.deviation)

    def use_rows(self, rows: Floats, bounds: Ints) -> None:
        """Goes on with other rows of the same sources, from the weights that it has."""
        self.sources = self.sources._replace(
            rows=rows, bounds=bounds, sites=np.zeros(4 * len(rows)), from_first=np.ones(len(rows))
        )

    def sweep(self, redraw: bool, anchor: Messages | None = None) -> float:
        """`anchor` is one more message to expert 0."""
        sources, expert_of = self.sources, self.sources.expert_of
        used = expert_of != NOBODY
        room = min(int(expert_of.max()) + 1 + len(self.pairs), len(expert_of)) + 1
        lift(sources.messages, expert_of, self.scales.deviation, sources.lifted)
        total = gather(sources.lifted, expert_of, room)
        if anchor is not None:
            total.precision[0] += anchor.precision[0]
            total.shift[0] += anchor.shift[0]
        noise = 1 / self.rng.standard_exponential(MAX_OPTIONS * len(self.pairs) + room)
        self.turn += 1
        users = np.bincount(expert_of[used], minlength=room)
        score = sweep(sources, total, users, self.scales, self.turn if redraw else -1, noise)
        used = expert_of != NOBODY
        expert_of[used] = (np.cumsum(users > 0) - 1)[expert_of[used]]
        return score

    def step(self, redraw: bool) -> Structure:
        """A sweep, and then a step of the scales. The arrays of the result last until the next."""
        score = self.sweep(redraw)
        lifted, expert_of, scales = self.sources.lifted, self.sources.expert_of, self.scales
        experts = expert_posteriors(lifted, expert_of, scales)
        self.scales = rescale(lifted, expert_of, experts, scales, self.expected)
        # Tasks that differed by more than experts do would not have an expert in common in any useful sense.
        np.minimum(self.scales.deviation[:-1], self.scales.expert[:-1], out=self.scales.deviation[:-1])
        return Structure(experts, self.pairs, self.sources.chances, self.sources.from_first, scales, score)


def together(chain: Chain, target: Messages) -> None:
    """One expert labels everything: the hierarchical model."""


def separate(chain: Chain, target: Messages) -> None:
    """Each source has one expert of its own."""
    chain.steepen()
    chain.pairs[:, 0] = np.arange(len(chain.pairs))


def scattered(chain: Chain, target: Messages) -> None:
    """Each source has two random experts of its own."""
    chain.steepen()
    chain.pairs[:] = np.arange(chain.pairs.size).reshape(chain.pairs.shape)
    shift = chain.sources.messages.shift
    shift[:] = 0.5 * chain.rng.standard_normal(shift.shape) / np.sqrt(chain.scales.expert)


def common(chain: Chain, target: Messages) -> None:
    """Each source mixes one common expert with its own: the Relevant Subtask Model."""
    chain.steepen()
    chain.pairs[:, 1] = 1 + np.arange(len(chain.pairs))


def anchored(chain: Chain, target: Messages) -> None:
    """As `common`, but that expert starts at the target, and takes what sources' own cannot explain."""
    separate(chain, target)
    for _ in range(2):
        chain.sweep(redraw=False)
    chain.pairs[:] = chain.pairs + 1
    for _ in range(4):
        chain.sweep(redraw=False, anchor=target)
