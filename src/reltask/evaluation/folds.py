"""The one dealer of folds. An item is what a row describes, and it never stands on both sides of a split."""

import numpy as np

from reltask.support.arrays import Bools, Ints

NO_FOLD = -1


def deal_folds(items: Ints, tested: Bools, n_folds: int, rng: np.random.Generator) -> Ints:
    """Each row's fold. The items of the `tested` rows are dealt out evenly, and other items get NO_FOLD.

    Folds are not stratified, since that would tell each model the held-out rows' share of each class.
    """
    distinct, item = np.unique(items, return_inverse=True)
    dealt = rng.permutation(np.unique(item[tested]))
    folds = np.full(len(distinct), NO_FOLD)
    folds[dealt] = np.arange(len(dealt)) % n_folds
    return folds[item]
