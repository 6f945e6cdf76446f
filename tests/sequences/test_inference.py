"""Inference against enumeration of every labelling."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from reltask.sequences import potentials as scopes
from reltask.sequences.batches import batches
from reltask.sequences.exact import ExactPosterior
from reltask.sequences.messages import MessagePosterior
from reltask.sequences.potentials import Potentials

CONTEXT = [scopes.lookback, scopes.bigram, scopes.lead_in]


def random_case(seed, sizes, lengths, context=True, edges=True, coupling=1.0, scale=1.0):
    rng = np.random.default_rng(seed)
    (batch,) = batches(np.array(lengths), 10**6)

    def table(scope, deviation):
        return rng.normal(0, deviation * scale, [sizes[chain] for chain, _ in scope])

    tables = {scope: table(scope, 1) for scope in map(scopes.transition, range(len(sizes)))}
    for link in [scopes.agreement, *(CONTEXT if context else [])]:
        tables |= {scope: table(scope, coupling) for scope in map(link, range(len(sizes) - 1))}
    nodes = [rng.normal(0, scale, (size, sum(lengths))) for size in sizes]
    moves = rng.normal(0, scale, (sizes[-1], sizes[-1], len(batch.origins)))
    return Potentials(nodes, tables, moves if edges else None), batch


def enumerate_sentence(potentials, batch, sentence):
    """Every labelling, as (labellings, tokens, chains), and its score, from the definition of F."""
    columns = np.flatnonzero(batch.sentence == sentence)
    states = list(itertools.product(*map(range, potentials.sizes)))
    paths = np.array(list(itertools.product(states, repeat=len(columns))))
    scores = np.zeros(len(paths))
    for token, column in enumerate(columns):
        for chain, node in enumerate(potentials.nodes):
            scores += node[paths[:, token, chain], column]
        for scope, table in potentials.tables.items():
            if all(token + time >= 0 for _, time in scope):
                scores += table[tuple(paths[:, token + time, chain] for chain, time in scope)]
        if token and potentials.edges is not None:
            scores += potentials.edges[paths[:, token - 1, -1], paths[:, token, -1], column - batch.size]
    return columns, paths, scores


def assert_matches_enumeration(posterior, potentials, batch, best=True):
    for sentence in range(batch.size):
        columns, paths, scores = enumerate_sentence(potentials, batch, sentence)
        assert posterior.log_partition()[sentence] == pytest.approx(logsumexp(scores), abs=1e-8)
        probabilities = np.exp(scores - logsumexp(scores))
        for chain, marginals in enumerate(posterior.marginals()):
            wanted = [np.bincount(labels, probabilities) for labels in paths[:, :, chain].T]
            np.testing.assert_allclose(marginals[:, columns].T, wanted, atol=1e-8)
        if best:
            labels = posterior.best_labels()
            np.testing.assert_array_equal(labels[:, columns].T, paths[scores.argmax()])
            assert potentials.score(batch, labels)[sentence] == pytest.approx(scores.max())


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    seed=st.integers(0, 1000),
    sizes=st.lists(st.integers(1, 3), min_size=1, max_size=3),
    lengths=st.lists(st.integers(1, 3), min_size=1, max_size=4),
    context=st.booleans(),
    edges=st.booleans(),
    scale=st.sampled_from([1.0, 15.0]),
)
def test_exact_inference_matches_enumeration(seed, sizes, lengths, context, edges, scale):
    potentials, batch = random_case(seed, sizes, lengths, context, edges, scale=scale)
    assert_matches_enumeration(ExactPosterior(potentials, batch), potentials, batch)


@pytest.mark.parametrize(("sizes", "lengths"), [([4], [6, 1, 3]), ([3, 2], [5, 2]), ([2, 3, 2, 2], [3, 2])])
def test_exact_inference_on_longer_sentences_and_more_chains(sizes, lengths):
    potentials, batch = random_case(0, sizes, lengths)
    assert_matches_enumeration(ExactPosterior(potentials, batch), potentials, batch)


@pytest.mark.parametrize("edges", [False, True])
@pytest.mark.parametrize(
    ("sizes", "lengths", "coupling"),
    [([4], [4, 2], 1.0), ([3, 2, 2], [3, 1], 0.0), ([3, 2, 4], [1, 1], 1.0)],
    ids=["one chain", "uncoupled chains", "one token"],
)
def test_messages_are_exact_where_there_is_no_loop(sizes, lengths, coupling, edges):
    potentials, batch = random_case(1, sizes, lengths, edges=edges, coupling=coupling)
    posterior = MessagePosterior(potentials, batch, max_sweeps=100, tol=1e-13)
    assert_matches_enumeration(posterior, potentials, batch, best=lengths != [1, 1])


@pytest.mark.parametrize("sizes", [[5, 3], [4, 3, 3]])
def test_messages_come_close_to_exact_marginals_and_closer_than_ignoring_the_links(sizes):
    potentials, batch = random_case(2, sizes, [9, 7, 4, 1], coupling=0.4)
    uncoupled, _ = random_case(2, sizes, [9, 7, 4, 1], coupling=0.0)
    exact = ExactPosterior(potentials, batch)

    def error(posterior):
        return np.abs(np.vstack(posterior.marginals()) - np.vstack(exact.marginals())).max()

    passed = MessagePosterior(potentials, batch, max_sweeps=30)
    assert error(passed) < error(ExactPosterior(uncoupled, batch)) / 3
    np.testing.assert_allclose(passed.log_partition(), exact.log_partition(), rtol=0.01)


@pytest.mark.parametrize("sizes", [[3], [3, 2], [2, 3, 2]])
@pytest.mark.parametrize("extras", [False, True])
@pytest.mark.parametrize(
    "infer",
    [ExactPosterior, lambda *case: MessagePosterior(*case, max_sweeps=200, tol=1e-11)],
    ids=["exact", "messages"],
)
def test_expected_counts_are_the_gradient_of_the_weighted_log_partition(infer, extras, sizes):
    potentials, batch = random_case(3, sizes, [4, 2, 1], context=extras, edges=extras, coupling=0.5)
    weights = np.array([0.5, 2.0, 1.5])
    counts = infer(potentials, batch).expected_counts(weights)
    pairs = list(zip(potentials.nodes, counts.nodes, strict=True))
    pairs += [(table, counts.tables[scope]) for scope, table in potentials.tables.items()]
    pairs += [(potentials.edges, counts.edges)] if extras else []
    rng = np.random.default_rng(0)
    for scores, expected in pairs:
        step = 1e-5 * rng.normal(size=scores.shape)
        scores += step
        higher = weights @ infer(potentials, batch).log_partition()
        scores -= 2 * step
        lower = weights @ infer(potentials, batch).log_partition()
        scores += step
        assert (higher - lower) / 2 == pytest.approx((expected * step).sum(), rel=1e-5, abs=1e-11)


def test_a_long_sentence_does_not_underflow():
    potentials, batch = random_case(4, [3, 2], [3000], scale=5.0)
    posterior = ExactPosterior(potentials, batch)
    best = potentials.score(batch, posterior.best_labels())[0]
    assert best < posterior.log_partition()[0] < best + 3000 * np.log(6)
    np.testing.assert_allclose(posterior.marginals()[0].sum(axis=0), 1)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 9), max_size=12), st.integers(1, 30))
def test_batches_hold_every_token_once_and_moves_join_neighbours(lengths, max_tokens):
    found = list(batches(np.array(lengths, dtype=np.int64), max_tokens))
    assert sorted(token for batch in found for token in batch.tokens) == list(range(sum(lengths)))
    for batch in found:
        assert len(batch.tokens) < max_tokens + max(lengths)
        np.testing.assert_array_equal(batch.tokens[batch.origins] + 1, batch.tokens[batch.size :])
