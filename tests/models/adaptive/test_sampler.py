"""The Gibbs sampler against enumeration, on three tasks with one weight each.

The chain is defined by each task's conditional distribution. Here those come from quadrature over every
structure, with no Gaussian approximation and no proposals, and give the exact stationary distribution.
"""

from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import expit, softmax

from reltask.models.adaptive.likelihood.sites import Observed
from reltask.models.adaptive.pool import chain
from reltask.models.adaptive.pool.gaussian import Scales
from reltask.models.adaptive.pool.priors import PRIORS
from reltask.models.adaptive.pool.scales import WeightLayout

EXPERT_VARIANCE, DEVIATION_VARIANCE = 4.0, 0.3
AXIS, SHARES = np.linspace(-8, 8, 41), (np.arange(20) + 0.5) / 20
PAIRS = list(combinations(range(3), 2))


def canonical(tasks):
    """A structure as the users of each expert, so that experts have no names."""
    users = [tuple(task for task, own in enumerate(tasks) if expert in own) for expert in set().union(*tasks)]
    return tuple(sorted(users))


def experts_of(structure):
    return [{expert for expert, users in enumerate(structure) if task in users} for task in range(3)]


def stationary_distribution(rows):
    prior = softmax(-(AXIS**2) / (2 * EXPERT_VARIANCE))
    blur = softmax(-((AXIS[:, None] - AXIS) ** 2) / (2 * DEVIATION_VARIANCE), axis=1)
    pure, mixed = [], []
    for own in rows:
        right = expit(np.outer(AXIS, own))
        both = SHARES[:, None, None, None] * right[:, None] + (1 - SHARES[:, None, None, None]) * right
        pure.append(blur @ right.prod(axis=1))
        mixed.append(blur @ both.prod(axis=3).mean(axis=0) @ blur.T)

    @cache
    def evidence(structure):
        factors = [part for expert in range(len(structure)) for part in (prior, [expert])]
        for task, own in enumerate(experts_of(structure)):
            factors += [(pure, mixed)[len(own) - 1][task], sorted(own)]
        return np.einsum(*factors, [], optimize=True)

    def conditional(structure, task):
        tasks = experts_of(structure)
        others = tasks[:task] + tasks[task + 1 :]
        users = {expert: sum(expert in own for own in others) for expert in set().union(*others)}
        odds = {expert: (count - PRIORS.discount) / (3 - count) for expert, count in users.items()}
        new = (list(users.values()).count(1) + 0.5) / 3
        total, mixing = sum(odds.values()) + new, (sum(len(own) == 2 for own in others) + 0.5) / 3
        paired = 2 * mixing / (total**2 - sum(value**2 for value in odds.values()))
        choices = [
            ({expert}, (1 - mixing) * value / total) for expert, value in (odds | {"new": new}).items()
        ]
        choices += [
            ({a, b}, paired * odds.get(a, new) * odds.get(b, new)) for a, b in combinations([*odds, "new"], 2)
        ]
        choices.append(({"new", "another"}, paired * new**2 / 2))
        for own, weight in choices:
            reached = canonical([*others[:task], own, *others[task:]])
            yield reached, weight * evidence(reached)

    components = [{a, b} for a, b in product(range(6), repeat=2) if a <= b]
    structures = sorted({canonical(tasks) for tasks in product(components, repeat=3)})
    sweep = np.eye(len(structures))
    for task in range(3):
        step = np.zeros_like(sweep)
        for number, structure in enumerate(structures):
            for reached, weight in conditional(structure, task):
                step[number, structures.index(reached)] += weight
        sweep = sweep @ (step / step.sum(axis=1, keepdims=True))
    return structures, np.linalg.matrix_power(sweep, 256)[0]


def summary(tasks):
    """Whether each two tasks share an expert, and whether each task has two."""
    return [bool(tasks[a] & tasks[b]) for a, b in PAIRS] + [len(own) == 2 for own in tasks]


def enumerated_and_sampled(weights, n_rows):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((3, n_rows))
    rows = inputs * np.where(inputs * np.array(weights)[:, None] > rng.logistic(size=inputs.shape), 1, -1)
    structures, probabilities = stationary_distribution(rows)
    expected = probabilities @ np.array([summary(experts_of(structure)) for structure in structures])

    sampler = chain.Chain(
        Observed.of_classes(rows.reshape(-1, 1, 1)), np.arange(4) * n_rows, WeightLayout(0, 0, 1, 0.0), rng
    )
    sampler.scales = Scales(np.array([EXPERT_VARIANCE]), np.array([DEVIATION_VARIANCE]))
    visits = []
    for _ in range(8000):
        sampler.sweep(redraw=True)
        visits.append(summary([set(pair[pair >= 0]) for pair in sampler.pairs]))
    return expected, np.mean(visits, axis=0)


def test_with_every_expert_proposed_and_exact_evidence_the_chain_is_exact(monkeypatch):
    monkeypatch.setattr(chain, "PROPOSALS", 4)
    np.testing.assert_allclose(*enumerated_and_sampled((2, 2, -2), n_rows=1), atol=0.035)


@pytest.fixture(scope="module", params=[((2, 2, -2), 60), ((1.5, 1, 0.3), 15), ((3, -3, 0), 15)], ids=str)
def as_shipped(request):
    return enumerated_and_sampled(*request.param)


def test_it_finds_who_shares_an_expert(as_shipped):
    expected, found = as_shipped
    np.testing.assert_allclose(found[:3], expected[:3], atol=0.1)


def test_it_finds_who_mixes_two_experts_up_to_a_known_bias(as_shipped):
    """Expectation propagation sees one mode of a mixture, so the sampler finds 0.10 to 0.16 too few."""
    expected, found = as_shipped
    too_few = expected[3:] - found[3:]
    assert too_few.min() > -0.03 and too_few.max() < 0.18
