"""The features that a set of Reuters documents defines. They are the same to the bit on every machine."""

from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigsh

from reltask.support.arrays import Array, Bools, Floats, Ints
from reltask.support.errors import UserError
from reltask.support.jit import portable
from reltask.support.portable.elementary import log_of_each
from reltask.support.portable.rounding import rounded

SHRINKAGE = 0.01  # keeps words that always occur together from making the scatter singular
# The axes come from libraries, whose error is about 1e-13. This step moves a feature by a thousandth of its
# deviation within a topic.
_AXIS_STEP = 1 / 2**8


def features(
    counts: csr_array, fitting: Ints, classes: Ints, *, words: int, min_words: int, dimensions: int
) -> tuple[Floats, Bools]:
    """Each document's features, and whether it is dense enough to use.

    Everything is learned from the documents `fitting`, whose topics are `classes`.
    """
    association = chi_squared(counts[fitting], classes)
    informative = counts[:, np.sort(np.argsort(-association, kind="stable")[:words])]
    dense_enough = np.diff(informative.indptr) >= min_words
    classes = classes[dense_enough[fitting]]
    fitting = fitting[dense_enough[fitting]]
    if len(np.unique(classes)) <= dimensions:
        raise UserError(
            f"{dimensions} dimensions need {dimensions + 1} topics, but the documents for fitting features "
            f"have {len(np.unique(classes))}. Lower dimensions or min_words, or raise feature_share."
        )
    vectors = tf_idf(informative, fitting)
    axes = rounded(discriminant_axes(vectors[fitting], classes, dimensions), _AXIS_STEP)
    largest = np.abs(axes).argmax(axis=0)
    axes *= np.sign(axes[largest, np.arange(axes.shape[1])])  # an axis may come with either sign
    return _sparse_product(vectors.indptr, vectors.indices, vectors.data, axes.copy()), dense_enough


def chi_squared(counts: csr_array, classes: Ints) -> Floats:
    """For each word, the sum over classes of (observed - expected)^2 / expected documents with it."""
    observed, sizes = _sums_by_class(counts.sign(), classes)
    occurs = observed.any(axis=0)
    observed = observed[:, occurs]
    expected = np.outer(sizes / len(classes), observed.sum(axis=0))
    association = np.zeros(counts.shape[1])
    association[occurs] = (np.square(observed - expected) / expected).sum(axis=0)
    return association


def tf_idf(counts: csr_array, fitting: Ints) -> csr_array:
    """(1 + log count) (1 + log((1 + n) / (1 + n with the word))) at unit length; n counts `fitting`."""
    with_word = np.bincount(counts[fitting].indices, minlength=counts.shape[1])
    rarity = 1 + log_of_each((1 + len(fitting)) / (1 + with_word))
    values = (1 + log_of_each(counts.data)) * rarity[counts.indices]
    document = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    values /= np.sqrt(np.bincount(document, np.square(values)))[document]
    return csr_array((values, counts.indices, counts.indptr), counts.shape)


def discriminant_axes(vectors: csr_array, classes: Ints, dimensions: int) -> Floats:
    """Fisher's axes, the best first. scikit-learn's need dense rows, which take most of a problem's time."""
    sums, sizes = _sums_by_class(vectors, classes)
    means = sums / sizes[:, None]
    within = _sparse_gram(vectors.indptr, vectors.indices, vectors.data, vectors.shape[1])
    within -= sums.T @ means
    centred = means - sums.sum(axis=0) / len(classes)
    between = centred.T * sizes @ centred
    for scatter in (within, between):
        shrunk_to = scatter.diagonal().mean()
        scatter *= (1 - SHRINKAGE) / len(classes)
        scatter[np.diag_indices_from(scatter)] += SHRINKAGE * shrunk_to / len(classes)

    # Lanczos' method finds a few axes in a third of the time that all would take.
    solve = partial(cho_solve, cho_factor(within, check_finite=False), check_finite=False)
    inverse = LinearOperator(within.shape, solve, dtype=float)
    n_axes = min(dimensions, len(within) - 1)
    return eigsh(between, n_axes, within, Minv=inverse, which="LA", rng=0)[1][:, ::-1]


def _sums_by_class(rows: csr_array, classes: Ints) -> tuple[Floats, Ints]:
    """The sum (classes, columns) of each class's rows, and their number."""
    _, numbers, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    n_columns = rows.shape[1]
    cells = np.repeat(numbers * n_columns, np.diff(rows.indptr)) + rows.indices
    sums: Array = np.bincount(cells, rows.data, len(sizes) * n_columns)
    return sums.reshape(-1, n_columns), sizes


@portable(allocates=True)
def _sparse_gram(bounds: Array, columns: Array, values: Floats, n_columns: int) -> Floats:
    """rows.T @ rows, for rows in CSR form."""
    gram = np.zeros((n_columns, n_columns))
    for row in range(len(bounds) - 1):
        for a in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            sums = gram[columns[a]]
            for b in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
                sums[np.uint64(columns[b])] += values[a] * values[b]
    return gram


@portable(allocates=True)
def _sparse_product(bounds: Array, columns: Array, values: Floats, axes: Floats) -> Floats:
    """rows @ axes, likewise. Whether scipy fuses its products with its sums depends on how it was built."""
    projected = np.zeros((len(bounds) - 1, axes.shape[1]))
    for row in range(len(projected)):
        for at in range(bounds[row], bounds[row + 1]):
            for k in range(axes.shape[1]):
                projected[row, k] += values[at] * axes[columns[at], k]
    return projected
