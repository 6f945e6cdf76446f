"""The portable arithmetic against libm, exact fractions and LAPACK."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from reltask.support.portable import elementary
from reltask.support.portable.linear_algebra import eigen, gram, inner, product
from reltask.support.portable.rounding import standard_normal

seeds = st.integers(0, 1000)


@pytest.mark.parametrize(
    ("ours", "theirs", "points"),
    [
        (elementary.exp, math.exp, np.linspace(-700, 700, 20_001)),
        (elementary.exp, math.exp, np.linspace(-1, 1, 2001)),
        (elementary.log, math.log, np.geomspace(1e-300, 1e300, 20_001)),
        (elementary.log, math.log, np.linspace(0.5, 2, 2001)),
        (elementary.sigmoid, special.expit, np.linspace(-700, 700, 20_001)),
    ],
)
def test_elementary_functions_match_libm(ours, theirs, points):
    np.testing.assert_allclose(list(map(ours, points)), list(map(theirs, points)), rtol=1e-15, atol=0)


@given(st.floats(-1e6, 1e6))
def test_log_sigmoid_matches_scipys(x):
    assert elementary.log_sigmoid(x) == pytest.approx(special.log_expit(x), rel=1e-15, abs=1e-15)


@given(st.lists(st.floats(1e-300, 1e300), max_size=1000))
def test_sum_of_logs_matches_the_plain_sum(values):
    expected = math.fsum(map(math.log, values))
    assert elementary.sum_of_logs(np.array(values)) == pytest.approx(expected, abs=1e-9)


@given(seeds, st.sampled_from([1.0, 1000.0]))
def test_softmax_matches_scipys(seed, scale):
    logits = scale * np.random.default_rng(seed).standard_normal((4, 3))
    np.testing.assert_allclose(elementary.softmax(logits), special.softmax(logits, axis=1), atol=1e-15)


def fused(left, right, addend):
    return float(Fraction(left) * Fraction(right) + Fraction(addend))


@given(seeds, st.integers(0, 70))
def test_an_inner_product_rounds_as_its_source_says(seed, size):
    """Python's fractions do not depend on the processor, so this pins every bit."""
    left, right = np.random.default_rng(seed).standard_normal((2, size))
    in_lanes, lanes = size - size % 8, np.zeros(8)
    for at in range(in_lanes):
        lanes[at % 8] = fused(left[at], right[at], lanes[at % 8])
    for half in (4, 2, 1):
        lanes = lanes[:half] + lanes[half:]
    expected = lanes[0]
    for at in range(in_lanes, size):
        expected = fused(left[at], right[at], expected)
    assert inner(left, right) == expected


@given(seeds, st.integers(1, 12), st.sampled_from([1, 7, 256, 700]))
def test_products_match_blas(seed, height, width):
    rng = np.random.default_rng(seed)
    left, right = rng.standard_normal((3, height)), rng.standard_normal((height, width))
    np.testing.assert_allclose(product(left, right), left @ right, atol=1e-12)
    np.testing.assert_allclose(gram(right), right @ right.T, atol=1e-11)


def assert_decomposes(matrix):
    values, vectors = eigen(matrix)
    rounding = 1e-13 * np.abs(matrix).max() * len(matrix)
    np.testing.assert_allclose(np.sort(values), np.linalg.eigvalsh(matrix), rtol=0, atol=rounding)
    np.testing.assert_allclose(vectors.T * values @ vectors, matrix, rtol=0, atol=rounding)
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(len(matrix)), rtol=0, atol=1e-13)


@given(seeds, st.integers(1, 40), st.integers(1, 60), st.sampled_from([0, 6]))
def test_eigenvalues_are_lapacks_at_any_rank(seed, size, rank, orders_of_magnitude):
    rng = np.random.default_rng(seed)
    factor = rng.standard_normal((size, rank)) * np.logspace(0, -orders_of_magnitude, rank)
    assert_decomposes(factor @ factor.T)


@pytest.mark.parametrize(
    "matrix",
    [np.zeros((3, 3)), np.eye(4), np.ones((5, 5)), np.kron(np.eye(3), [[2, 1], [1, 2]]), 9 * np.eye(9) - 1],
)
def test_repeated_eigenvalues(matrix):
    assert_decomposes(matrix)


def test_a_last_digit_of_a_normal_draw_does_not_show():
    class OtherLibm:
        def standard_normal(self, shape):
            return np.nextafter(np.random.default_rng(0).standard_normal(shape), math.inf)

    ours = standard_normal(np.random.default_rng(0), (100_000,))
    np.testing.assert_array_equal(standard_normal(OtherLibm(), (100_000,)), ours)
    np.testing.assert_allclose(ours, np.random.default_rng(0).standard_normal(100_000), rtol=0, atol=1e-7)
