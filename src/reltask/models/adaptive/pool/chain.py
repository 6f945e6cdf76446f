"""A Markov chain over which experts there are and which tasks they label, and its starts."""

import numpy as np

from reltask.models.adaptive.pool.ep import N_CELLS
from reltask.models.adaptive.pool.gaussian import (
    NOBODY,
    Messages,
    Scales,
    deviation_statistics,
    expert_posteriors,
    gather,
    pass_up,
)
from reltask.models.adaptive.pool.gibbs import STANDING_OPTIONS, State, conditionals, sweep
from reltask.models.adaptive.pool.posterior import Structure
from reltask.models.adaptive.pool.priors import PRIORS
from reltask.models.adaptive.pool.scales import Layout, apportion, rescale
from reltask.support.arrays import Floats, Ints

_STEEPER = 8.0  # than the hyperprior expects: flat experts would settle on the blur of two concepts
_CLOSER = 0.2
_POPULAR = 6
NOMINEES = 2  # other experts that a slot tries. Leaving out the rest makes the sampler approximate


class Chain:
    """Structures that follow from a start, one sweep at a time."""

    def __init__(self, margins: Floats, bounds: Ints, layout: Layout, rng: np.random.Generator) -> None:
        n_tasks, size = len(bounds) - 1, margins.shape[2]
        self.state = State(
            margins=margins,
            bounds=bounds,
            expert_of=np.tile([0, NOBODY], n_tasks),
            next_side=np.arange(n_tasks) % 2,
            sites=_no_sites(margins),
            messages=Messages.empty(2 * n_tasks, size),
            upward=Messages.empty(2 * n_tasks, size),
            shares=np.zeros((n_tasks, N_CELLS)),
            from_first=np.ones(len(margins)),
            evidence=np.zeros(n_tasks),
        )
        self.pairs = self.state.expert_of.reshape(-1, 2)
        self.layout, self.scales, self.rng = layout, layout.expected, rng
        self.apportions = False  # whether each feature's slope deviates by an amount of its own

    def steepen(self) -> None:
        expert = self.layout.expected.expert.copy()
        expert[: self.layout.intercepts.start] *= _STEEPER
        self.scales = Scales(expert, _CLOSER * self.layout.expected.deviation)

    def use_rows(self, margins: Floats, bounds: Ints) -> None:
        """Goes on with other rows of the same tasks, from the weights that it has."""
        self.state = self.state._replace(
            margins=margins, bounds=bounds, sites=_no_sites(margins), from_first=np.ones(len(margins))
        )

    def sweep(self, redraw: bool, anchor: Messages | None = None) -> None:
        """`anchor` is one more message to expert 0."""
        state, expert_of, n_tasks = self.state, self.state.expert_of, len(self.pairs)
        room = min(int(expert_of.max()) + 1 + n_tasks, len(expert_of)) + 1
        pass_up(state.messages, expert_of, self.scales.deviation, state.upward)
        total = gather(state.upward, expert_of, room)
        if anchor is not None:
            total.precision[0] += anchor.precision[0]
            total.shift[0] += anchor.shift[0]
        users = np.bincount(expert_of[expert_of != NOBODY], minlength=room)
        draws = 1 / self.rng.standard_exponential((n_tasks, STANDING_OPTIONS + NOMINEES))
        nominations = 1 / self.rng.standard_exponential(n_tasks + room)
        sweep(state, total, users, self.scales, PRIORS.discount, redraw, draws, nominations)
        used = expert_of != NOBODY
        expert_of[used] = (np.cumsum(users > 0) - 1)[expert_of[used]]

    def learn_scales(self) -> None:
        upward, expert_of = self.state.upward, self.state.expert_of
        experts = expert_posteriors(upward, expert_of, self.scales)
        before, self.scales = self.scales, rescale(upward, expert_of, experts, self.scales, self.layout)
        # Tasks that differed by more than experts do would not have an expert in common in any useful sense.
        slopes = slice(self.layout.intercepts.start)
        np.minimum(
            self.scales.deviation[slopes], self.scales.expert[slopes], out=self.scales.deviation[slopes]
        )
        if self.apportions:
            statistics = deviation_statistics(upward, expert_of, experts, before.deviation)
            self.scales = apportion(statistics, self.scales, self.layout)

    def structure(self) -> Structure:
        """A copy of the state after a sweep."""
        state = self.state
        users = np.append(np.bincount(state.expert_of[state.expert_of != NOBODY]), 0)
        popular = np.argsort(-users[:-1], kind="stable")[:_POPULAR]
        total = gather(state.upward, state.expert_of, len(users))
        return Structure(
            expert_posteriors(state.upward, state.expert_of, self.scales),
            self.pairs.copy(),
            Messages(state.upward.precision.copy(), state.upward.shift.copy()),
            state.shares.copy(),
            state.from_first.copy(),
            self.scales,
            popular,
            conditionals(
                self.pairs, state.upward, total, users, popular, self.scales.expert, PRIORS.discount
            ),
        )


def _no_sites(margins: Floats) -> Floats:
    n_rows, n_margins, _ = margins.shape
    return np.zeros(2 * n_margins * (n_margins + 1) * n_rows)


def together(chain: Chain) -> None:
    """One expert labels everything: the hierarchical model."""
    chain.apportions = True


def separate(chain: Chain) -> None:
    """Each task has one expert of its own."""
    chain.steepen()
    chain.pairs[:, 0] = np.arange(len(chain.pairs))


def halved(chain: Chain) -> None:
    """Two experts, for the tasks on either side of the direction in which they differ most from one."""
    for _ in range(2):
        chain.sweep(redraw=False)
    upward = chain.state.upward
    mean = expert_posteriors(upward, chain.state.expert_of, chain.scales).mean[0]
    pulls = (upward.shift - upward.precision @ mean)[::2] * np.sqrt(chain.layout.unit)
    side = pulls @ np.linalg.eigh(pulls.T @ pulls)[1][:, -1] > 0
    chain.steepen()
    chain.pairs[:, 0] = side != side[0]


def scattered(chain: Chain) -> None:
    """Each task has two random experts of its own."""
    chain.steepen()
    chain.pairs[:] = np.arange(chain.pairs.size).reshape(chain.pairs.shape)
    shift = chain.state.messages.shift
    shift[:] = 0.5 * chain.rng.standard_normal(shift.shape) / np.sqrt(chain.scales.expert)


def common(chain: Chain) -> None:
    """Each task mixes one common expert with its own: the Relevant Subtask Model."""
    chain.steepen()
    chain.pairs[:, 1] = 1 + np.arange(len(chain.pairs))


def anchored(chain: Chain) -> None:
    """As `common`, but that expert takes what the tasks' own cannot explain.

    It starts at the smallest task, which has the most to gain from the others.
    """
    separate(chain)
    for _ in range(3):
        chain.sweep(redraw=False)
    smallest = int(np.diff(chain.state.bounds).argmin())
    anchor = Messages(*(part[2 * smallest : 2 * smallest + 1].copy() for part in chain.state.messages))
    chain.pairs[:] = chain.pairs + 1
    for _ in range(4):
        chain.sweep(redraw=False, anchor=anchor)
