"""Where a chain starts. Each start is a model of its own name, such as RSM. All but the first begin with

    the experts' slopes steeper, and the deviations and any noise smaller, than the hyperprior expects,

since flat experts would settle on the blur of two concepts.
"""

import numpy as np

from reltask.models.adaptive.pool.chain import Chain
from reltask.models.adaptive.pool.gaussian import Messages, Scales, expert_posteriors

_STEEPER, _CLOSER = 8.0, 0.2  # in variance


def together(chain: Chain) -> None:
    """One expert labels everything: the hierarchical model. A chain begins so."""


def separate(chain: Chain) -> None:
    """Each task has one expert of its own."""
    _steepen(chain)
    chain.pairs[:, 0] = np.arange(len(chain.pairs))


def halved(chain: Chain) -> None:
    """Two experts, for the tasks on either side of the direction in which they differ most from one."""
    for _ in range(2):
        chain.sweep(redraw=False)
    upward = chain.state.upward
    mean = expert_posteriors(upward, chain.state.expert_of, chain.scales).mean[0]
    pulls = (upward.shift - upward.precision @ mean)[::2] * np.sqrt(chain.layout.unit)
    side = pulls @ np.linalg.eigh(pulls.T @ pulls)[1][:, -1] > 0
    _steepen(chain)
    chain.pairs[:, 0] = side != side[0]


def scattered(chain: Chain) -> None:
    """Each task has two random experts of its own."""
    _steepen(chain)
    chain.pairs[:] = np.arange(chain.pairs.size).reshape(chain.pairs.shape)
    shift = chain.state.messages.shift
    shift[:] = 0.5 * chain.rng.standard_normal(shift.shape) / np.sqrt(chain.scales.expert)


def common(chain: Chain) -> None:
    """Each task mixes one common expert with its own: the Relevant Subtask Model."""
    _steepen(chain)
    chain.pairs[:, 1] = 1 + np.arange(len(chain.pairs))


def anchored(chain: Chain) -> None:
    """As `common`, but that expert starts at the smallest task, and takes what the others cannot explain."""
    separate(chain)
    for _ in range(3):
        chain.sweep(redraw=False)
    smallest = int(np.diff(chain.state.bounds).argmin())
    anchor = Messages(*(part[2 * smallest : 2 * smallest + 1].copy() for part in chain.state.messages))
    chain.pairs[:] = chain.pairs + 1
    for _ in range(4):
        chain.sweep(redraw=False, anchor=anchor)


def _steepen(chain: Chain) -> None:
    expected = chain.layout.expected
    expert = expected.expert.copy()
    expert[: chain.layout.intercepts.start] *= _STEEPER
    chain.scales = Scales(expert, _CLOSER * expected.deviation)
    chain.expect_noise(_CLOSER * chain.state.rows.noise)
