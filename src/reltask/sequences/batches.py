"""Sentences laid side by side, so that one matrix product advances all of them by a token."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from reltask.support.arrays import Floats, Ints


class Batch:
    """Columns hold every sentence's first token, then every second token, and so on; longest sentence first.

    A *move* leads into each token but a sentence's first: move m ends in column `size + m`.
    """

    def __init__(self, starts: Ints, lengths: Ints):
        widths = np.cumsum(np.bincount(lengths)[::-1])[::-1][1:]
        bounds = np.concatenate([[0], np.cumsum(widths)])
        position = np.repeat(np.arange(len(widths)), widths)
        self.size = len(lengths)
        self.steps = [slice(*ends) for ends in pairwise(bounds.tolist())]
        self.sentence: Ints = np.arange(bounds[-1]) - bounds[position]  # of each column
        self.tokens: Ints = starts[self.sentence] + position  # each column's place in the corpus
        self.origins: Ints = (bounds[position - 1] + self.sentence)[self.size :]  # each move's first column

    def moves_into(self, step: slice) -> slice:
        return slice(step.start - self.size, step.stop - self.size)

    def per_sentence(self, values: Floats) -> Floats:
        """Sums values that are given for each column, or for each move."""
        sums = np.bincount(self.sentence[len(self.sentence) - len(values) :], values, self.size)
        return sums.astype(float)


def batches(lengths: Ints, max_tokens: int) -> Iterator[Batch]:
    """Groups sentences of like length. A batch ends with the sentence that takes it to `max_tokens`."""
    starts = np.cumsum(lengths) - lengths
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    group = (np.cumsum(lengths[order]) - lengths[order]) // max_tokens
    for members in np.split(order, np.flatnonzero(np.diff(group)) + 1):
        if len(members):
            yield Batch(starts[members], lengths[members])
