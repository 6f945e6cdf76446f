"""What BLAS and LAPACK would do several times faster on large matrices, but with other last digits on each.

Algorithm numbers are those of Golub and Van Loan, Matrix Computations, fourth edition. Arrays are contiguous.
"""

import math

import numpy as np

from reltask.support.arrays import Floats
from reltask.support.jit import portable
from reltask.support.portable.lanes import WIDTH, filled, fma, load, store, sum_of_lanes

_BLOCK = 256  # columns that stay in the processor's cache
_ROUNDING = float(np.finfo(float).eps)


@portable(inline=True)
def inner(left: Floats, right: Floats) -> float:
    in_lanes = len(left) - len(left) % WIDTH
    sums = filled(0.0)
    for start in range(0, in_lanes, WIDTH):
        sums = fma(load(left, (start,)), load(right, (start,)), sums)
    total = sum_of_lanes(sums)
    for at in range(in_lanes, len(left)):
        total = fma(left[at], right[at], total)
    return total


@portable(inline=True)
def add_multiple(total: Floats, factor: float, vector: Floats) -> None:
    """total += factor * vector"""
    in_lanes = len(total) - len(total) % WIDTH
    for start in range(0, in_lanes, WIDTH):
        store(total, (start,), fma(factor, load(vector, (start,)), load(total, (start,))))
    for at in range(in_lanes, len(total)):
        total[at] = fma(factor, vector[at], total[at])


@portable(allocates=True)
def product(left: Floats, right: Floats) -> Floats:
    """left @ right"""
    result = np.zeros((len(left), right.shape[1]))
    for start in range(0, right.shape[1], _BLOCK):
        stop = start + _BLOCK
        for i in range(len(left)):
            for k in range(len(right)):
                add_multiple(result[i, start:stop], left[i, k], right[k, start:stop])
    return result


@portable(allocates=True)
def gram(rows: Floats) -> Floats:
    """rows @ rows.T"""
    result = np.zeros((len(rows), len(rows)))
    for start in range(0, rows.shape[1], _BLOCK):
        stop = start + _BLOCK
        for i in range(len(rows)):
            for j in range(i + 1):
                result[i, j] += inner(rows[i, start:stop], rows[j, start:stop])
    for i in range(len(rows)):
        for j in range(i):
            result[j, i] = result[i, j]
    return result


def eigen(symmetric: Floats) -> tuple[Floats, Floats]:
    """Algorithm 8.3.3: the eigenvalues, in no order, and their orthonormal vectors as rows."""
    negligible = _ROUNDING * np.abs(symmetric).max()
    reduced, vectors, beside = symmetric.copy(), np.eye(len(symmetric)), np.zeros(len(symmetric))
    _tridiagonalise(reduced, beside, vectors, negligible)
    diagonal = reduced.diagonal().copy()
    _diagonalise(diagonal, beside, vectors, negligible)
    return diagonal, vectors


@portable(allocates=True)
def _tridiagonalise(matrix: Floats, beside: Floats, vectors: Floats, negligible: float) -> None:
    """Algorithm 8.3.1. The result is the diagonal of `matrix`, and the entries `beside` it.

    Each reflection is I - v v', with |v|^2 = 2. It is applied to `vectors` too.
    """
    size = len(matrix)
    for k in range(size - 1):
        rest = k + 1
        v = matrix[k, rest:]
        length = math.sqrt(inner(v, v))
        if length <= negligible:
            continue
        beside[k] = -math.copysign(length, v[0])
        v[0] -= beside[k]
        scale = 1 / math.sqrt(length * abs(v[0]))
        for i in range(len(v)):
            v[i] *= scale

        # With p = A v and w = p - (p . v) v / 2, the reflected matrix is A - v w' - w v'.
        w, mixed = np.zeros(len(v)), np.zeros(size)
        for i in range(len(v)):
            w[i] = inner(matrix[rest + i, rest:], v)
            add_multiple(mixed, v[i], vectors[rest + i])
        add_multiple(w, -inner(w, v) / 2, v)
        for i in range(len(v)):
            add_multiple(matrix[rest + i, rest:], -v[i], w)
            add_multiple(matrix[rest + i, rest:], -w[i], v)
            add_multiple(vectors[rest + i], -v[i], mixed)


@portable()
def _diagonalise(diagonal: Floats, beside: Floats, vectors: Floats, negligible: float) -> None:
    """Repeats algorithm 8.3.2, the QR step with Wilkinson's shift, on the last block that is not diagonal."""
    for last in range(len(diagonal) - 1, 0, -1):
        while abs(beside[last - 1]) > negligible:
            first = last - 1
            while first > 0 and abs(beside[first - 1]) > negligible:
                first -= 1
            half_gap = (diagonal[last - 1] - diagonal[last]) / 2
            square = beside[last - 1] * beside[last - 1]
            root = math.copysign(math.sqrt(half_gap * half_gap + square), half_gap)
            shift = diagonal[last] - square / (half_gap + root)

            # Each rotation zeroes the bulge that the one before it made.
            kept, bulge = diagonal[first] - shift, beside[first]
            for k in range(first, last):
                radius = math.sqrt(kept * kept + bulge * bulge)
                cosine, sine = kept / radius, bulge / radius
                if k > first:
                    beside[k - 1] = radius
                mixed = sine * (diagonal[k + 1] - diagonal[k]) + 2 * cosine * beside[k]
                diagonal[k] += sine * mixed
                diagonal[k + 1] -= sine * mixed
                beside[k] = cosine * mixed - beside[k]
                if k + 1 < last:
                    kept, bulge = beside[k], sine * beside[k + 1]
                    beside[k + 1] *= cosine
                _rotate(vectors[k], vectors[k + 1], cosine, sine)


@portable(inline=True)
def _rotate(upper: Floats, lower: Floats, cosine: float, sine: float) -> None:
    for at in range(len(upper)):
        upper[at], lower[at] = cosine * upper[at] + sine * lower[at], cosine * lower[at] - sine * upper[at]
