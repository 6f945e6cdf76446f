"""Which unlabelled rows would teach a task the most: greedy A-optimal design (Schein and Ungar, 2007).

With weights w ~ N(m, S), labelling a row with gradient direction d lowers the mean log loss over all rows by
about d' S H S d / (2 (1 + d' S d)), where H is the mean of d d' over those rows.
"""

import numpy as np

from reltask.models.adaptive.predictive import Candidate
from reltask.models.logits import contrasts
from reltask.support.arrays import Floats, Matrix

_BATCH = 50  # rows that are chosen in the light of those before them


def whitened_gradients(candidate: Candidate, X: Matrix) -> Floats:
    """Each row's d, in coordinates where S is the identity.

    A label is taken to bear on the choice between the row's two likeliest classes.
    """
    squares, axes = np.linalg.eigh(candidate.components.covariance)
    basis, directions = contrasts(candidate.features.n_classes), []
    for design in map(candidate.features.design, candidate.features.chunks(X)):
        proba = np.exp(candidate.log_proba(design))
        second, first = np.argsort(proba, axis=1)[:, -2:].T
        top, next_best = np.take_along_axis(proba, np.column_stack([first, second]), axis=1).T
        information = top * next_best / (top + next_best)
        directions.append(
            np.einsum("ic,icd,i->id", basis[first] - basis[second], design, np.sqrt(information))
        )
    return np.vstack(directions) @ (axes * np.sqrt(squares.clip(0)))


def greedy_gains(directions: Floats) -> Floats:
    """The fall in the mean log loss over these rows, to second order, that each one's label would bring.

    A row counts for what it adds to those ranked above it, so the top few differ.
    """
    covariance = np.eye(directions.shape[1])
    interest = directions.T @ directions / (2 * len(directions))
    variances, reach = (
        np.einsum("ij,ij->i", part, directions) for part in (directions, directions @ interest)
    )
    gains, waiting, ceiling = np.zeros(len(directions)), np.ones(len(directions), dtype=bool), np.inf
    for _ in range(min(_BATCH, len(directions))):
        present = np.where(waiting, reach / (1 + variances), -np.inf)
        best = present.argmax()
        gains[best], waiting[best] = min(present[best], ceiling), False
        ceiling = gains[best] * (1 - 1e-3)
        step = covariance @ directions[best] / np.sqrt(1 + variances[best])
        overlap = directions @ step
        reach += overlap * (
            overlap * (step @ interest @ step) - 2 * directions @ (covariance @ interest @ step)
        )
        variances -= overlap**2
        covariance = covariance - np.outer(step, step)
    rest = (reach / (1 + variances))[waiting]
    gains[waiting] = rest * min(1.0, ceiling / max(rest.max(initial=0.0), 1e-300))
    return np.maximum(gains, 0.0)
