"""A Markov chain over which experts there are and which tasks they label. It alternates two steps:

each task's experts  ~  p(its experts | the other tasks, scales)      `gibbs.sweep`
scales               -> towards argmax p(rows | experts, scales)      `scales.rescale`
"""

import numpy as np

from reltask.models.adaptive.likelihood.scale import usual_noise
from reltask.models.adaptive.likelihood.sites import Observed, n_lines
from reltask.models.adaptive.likelihood.student_sites import N_LINES, NOISE, OWN_ROWS
from reltask.models.adaptive.pool.ep import N_CELLS
from reltask.models.adaptive.pool.gaussian import (
    NOBODY,
    Gaussians,
    Messages,
    deviation_statistics,
    expert_posteriors,
    gather,
    pass_up,
)
from reltask.models.adaptive.pool.gibbs import Noise, State, Tally, sweep
from reltask.models.adaptive.pool.posterior import Structure
from reltask.models.adaptive.pool.priors import PRIORS
from reltask.models.adaptive.pool.proposals import STANDING_OPTIONS
from reltask.models.adaptive.pool.scales import WeightLayout, rescale, split_deviation
from reltask.support.arrays import Floats, Ints

_RESCALINGS = 3
_SWINGING = 100  # sweeps, after which a fit that has not settled takes half steps
PROPOSALS = 2  # other experts that a component tries. Leaving out the rest makes the sampler approximate


class Chain:
    """Structures that follow from a start, one sweep at a time."""

    def __init__(self, rows: Observed, bounds: Ints, layout: WeightLayout, rng: np.random.Generator) -> None:
        n_tasks, size = len(bounds) - 1, rows.margins.shape[2]
        self.state = State(
            rows=rows,
            bounds=bounds,
            expert_of=np.tile([0, NOBODY], n_tasks),
            next_side=np.arange(n_tasks) % 2,
            sites=_no_sites(rows),
            messages=Messages.empty(2 * n_tasks, size),
            upward=Messages.empty(2 * n_tasks, size),
            shares=np.zeros((n_tasks, N_CELLS)),
            from_first=np.ones(len(rows.margins)),
            label_probability=np.ones(len(rows.margins)),
            evidence=np.zeros(n_tasks),
        )
        self.pairs = self.state.expert_of.reshape(-1, 2)
        self.layout = layout
        self.scales = layout.expected
        self.rng = rng
        self.deviates_by_feature = False  # whether each feature's slope deviates by an amount of its own

    def use_rows(self, rows: Observed, bounds: Ints) -> None:
        """Goes on with other rows of the same tasks, from the weights that it has."""
        self.state = self.state._replace(
            rows=rows._replace(noise=self.state.rows.noise),
            bounds=bounds,
            sites=_no_sites(rows),
            from_first=np.ones(len(rows.margins)),
            label_probability=np.ones(len(rows.margins)),
        )

    def sweep(self, redraw: bool, anchor: Messages | None = None) -> None:
        """`anchor` is one more message to expert 0."""
        state = self.state
        expert_of = state.expert_of
        n_tasks = len(self.pairs)
        most_experts = int(expert_of.max()) + 1 + (n_tasks if redraw else 0)
        room = min(most_experts, len(expert_of)) + 1
        pass_up(state.messages, expert_of, self.scales.deviation, state.upward)
        total = gather(state.upward, expert_of, room)
        if anchor is not None:
            total.precision[0] += anchor.precision[0]
            total.shift[0] += anchor.shift[0]
        users = np.bincount(expert_of[expert_of != NOBODY], minlength=room)
        draws = 1 / self.rng.standard_exponential((n_tasks, STANDING_OPTIONS + PROPOSALS))
        proposal_noise = 1 / self.rng.standard_exponential(n_tasks + room)
        sweep(state, Tally(total, users), self.scales, PRIORS.discount, Noise(draws, proposal_noise), redraw)
        used = expert_of != NOBODY
        expert_of[used] = (np.cumsum(users > 0) - 1)[expert_of[used]]

    def learn_scales(self) -> Gaussians:
        """Also returns the experts."""
        upward = self.state.upward
        expert_of = self.state.expert_of
        experts = expert_posteriors(upward, expert_of, self.scales)
        before = self.scales
        self.scales = rescale(upward, expert_of, experts, before, self.layout)
        # Tasks that differed by more than experts do would not have an expert in common in any useful sense.
        slopes = slice(self.layout.intercepts.start)
        np.minimum(
            self.scales.deviation[slopes], self.scales.expert[slopes], out=self.scales.deviation[slopes]
        )
        if self.state.rows.noise:
            self.expect_noise(self._usual_noise())
        if self.deviates_by_feature:
            statistics = deviation_statistics(upward, expert_of, experts, before.deviation)
            self.scales = split_deviation(statistics, self.scales, self.layout)
        return experts

    def expect_noise(self, noise: float) -> None:
        self.state = self.state._replace(rows=self.state.rows._replace(noise=noise))

    def _usual_noise(self) -> float:
        """Among the components that are in use. Their sites lie end to end, task after task."""
        state = self.state
        sizes = np.diff(state.bounds).repeat(2)
        firsts = N_LINES * (np.cumsum(sizes) - sizes)
        noises, n_rows = state.sites[firsts + NOISE * sizes], state.sites[firsts + OWN_ROWS * sizes]
        is_known = (state.expert_of != NOBODY) & (noises > 0)
        return usual_noise(noises[is_known], n_rows[is_known]) if is_known.any() else state.rows.noise

    def settle(self, max_iter: int, tol: float) -> tuple[int, bool]:
        """Sweeps a held structure until nothing moves by `tol`. Returns the sweeps, and whether it got there.

        The slopes first share one deviation, which is then split among them. Learnt at once, the scales can
        grow together without end where every task is separable.
        """
        before = np.full(1, np.inf)
        for n_iter in range(1, max_iter + 1):
            scales = self.scales
            parts = (self.state.sites, *self.state.messages)
            earlier = [part.copy() for part in parts] if n_iter > _SWINGING else []
            self.sweep(redraw=False)
            for part, old in zip(parts, earlier, strict=False):
                part += (old - part) / 2
            experts = self.learn_scales()
            moved = np.abs(experts.mean - before) / np.sqrt(np.einsum("kii->ki", experts.covariance))
            before = experts.mean
            if max(moved.max(), np.abs(np.log(np.divide(self.scales, scales))).max()) < tol:
                if self.deviates_by_feature:
                    return n_iter, True
                self.deviates_by_feature = True
        return max_iter, False

    def structure(self, design_effect: float) -> Structure:
        """A copy of the state, in which an item's repeated labels count for what they are worth.

        Errors on shared items do not average out. If all T tasks together have the design effect d, the rows
        of u of them are worth 1 / (1 + (u - 1)(d - 1) / (T - 1)) of their number to an expert.
        """
        state, scales, expert_of = self.state, self.scales, self.state.expert_of
        users = np.append(np.bincount(expert_of[expert_of != NOBODY]), 1)[expert_of]
        worth = 1 / (1 + (users - 1) * (design_effect - 1) / max(len(self.pairs) - 1, 1))
        tempered = Messages(
            state.messages.precision * worth[:, None, None], state.messages.shift * worth[:, None]
        )
        upward = Messages.empty(*state.upward.shift.shape)
        pass_up(tempered, expert_of, scales.deviation, upward)
        experts = expert_posteriors(upward, expert_of, scales)
        # Overcounted rows made the experts look large.
        for _ in range(_RESCALINGS if design_effect > 1 else 0):
            scales = scales._replace(expert=rescale(upward, expert_of, experts, scales, self.layout).expert)
            experts = expert_posteriors(upward, expert_of, scales)
        totals = gather(upward, expert_of, len(experts.mean))
        return Structure(
            experts,
            self.pairs.copy(),
            upward,
            totals,
            state.shares.copy(),
            state.from_first.copy(),
            scales,
            state.rows.noise,
        )


def _no_sites(rows: Observed) -> Floats:
    return np.zeros(2 * n_lines(rows) * len(rows.margins))
