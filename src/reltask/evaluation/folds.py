"""The one dealer of folds. An item is what a row describes, and it never stands on both sides of a split."""

import numpy as np

from reltask.support.arrays import Bools, Ints

NO_FOLD = -1


def deal_folds(
    items: Ints, tested: Bools, n_folds: int, rng: np.random.Generator, strata: Ints | None = None
) -> Ints:
    """Each row's fold. The items of the `tested` rows are dealt out evenly, and other items get NO_FOLD.

    With `strata`, each item is dealt with the lowest stratum that has it, so every stratum is spread evenly.
    Folds that judge a model take none: they would tell it the held-out rows' share of each class.
    """
    distinct, item = np.unique(items, return_inverse=True)
    rows = rng.permutation(np.flatnonzero(tested))
    if strata is not None:
        rows = rows[np.argsort(strata[rows], kind="stable")]
    dealt, first_row = np.unique(item[rows], return_index=True)
    folds = np.full(len(distinct), NO_FOLD)
    folds[dealt[np.argsort(first_row)]] = np.arange(len(dealt)) % n_folds
    return folds[item]
