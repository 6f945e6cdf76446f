"""Finds the rows that are one item, so that no split puts a row on one side and its copy on the other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reltask.support.arrays import Ints

_BEYOND_CHANCE = 10  # times as many repeats as independent columns would give
_BEYOND_DOUBT = 10_000
_LEAST_TEXTS = 20
_LEAST_WORDS = 3


def copy_groups(features: pd.DataFrame, tasks: Ints, identifiers: Sequence[pd.Series]) -> list[Ints]:
    """Ways to group the rows. In each, copies share a number, and a row that has no copy is -1."""
    groups = [_same_features(features, tasks), _same_text(features)]
    groups += [_same_identifier(features, cells) for cells in identifiers]
    return [own for own in groups if own is not None and (own >= 0).any()]


def joined(groupings: Sequence[Ints], rows: int) -> Ints:
    """Each row's item, numbered by first appearance: rows that any grouping links, however indirectly."""
    if not groupings:
        return np.arange(rows)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = []
    for groups in groupings:
        members = np.flatnonzero(groups >= 0)
        _, first, group = np.unique(groups[members], return_index=True, return_inverse=True)
        links.append((members, members[first][group]))
    ends = tuple(np.concatenate(links, axis=1))
    graph = coo_array((np.ones(len(ends[0]), dtype=bool), ends), shape=(rows, rows))
    return pd.factorize(connected_components(graph, directed=False)[1])[0]


def _repeated(groups: Ints) -> Ints:
    return np.where(np.bincount(groups)[groups] > 1, groups, -1)


def _same_features(features: pd.DataFrame, tasks: Ints) -> Ints | None:
    groups = pd.factorize(pd.util.hash_pandas_object(features, index=False))[0]
    others = np.bincount(groups)[groups] - 1
    if not others.any():
        return None
    log_chance = np.zeros(len(groups))
    for _, cells in features.items():
        values = pd.factorize(cells, use_na_sentinel=False)[0]
        log_chance += np.log(np.bincount(values) / len(values))[values]
    by_chance = len(groups) * np.exp(log_chance)
    # Columns that go together, such as town and postcode, also beat chance; but they do so within a task.
    in_tasks = np.bincount(np.unique(np.c_[groups, tasks], axis=0)[:, 0])[groups]
    factor = np.where(others + 1 <= 2 * in_tasks, _BEYOND_CHANCE, _BEYOND_DOUBT)
    copied = others > factor * by_chance
    # Among many rare combinations, a few meet by chance.
    if copied.sum() <= 3 * by_chance[by_chance < 1 / _BEYOND_CHANCE].sum():
        return None
    if 2 * copied.sum() > np.count_nonzero(others):  # then the few that could be chance are copies too
        copied |= (others > 0) & (factor == _BEYOND_CHANCE)
    return np.where(copied, groups, -1)


def _same_text(features: pd.DataFrame) -> Ints | None:
    """A sentence is the same item whatever stands beside it, such as the time that its labelling took."""
    texts = [cells.str.lower() for _, cells in features.items() if cells.dtype == "str"]
    if not texts:
        return None
    groups, distinct = pd.factorize(max(texts, key=lambda cells: cells.nunique()))
    long = np.asarray(distinct.str.count(r"\s+") + 1 >= _LEAST_WORDS)
    return np.where(long[groups], _repeated(groups), -1) if len(distinct) >= _LEAST_TEXTS else None


def _same_identifier(features: pd.DataFrame, cells: pd.Series) -> Ints | None:
    """Rows with one identifier are one item if they also agree in at least half of the features."""
    groups = np.where(cells == "", -1, _repeated(pd.factorize(cells)[0]))
    rows = np.flatnonzero(groups >= 0)
    if not len(rows):
        return None
    rows = rows[np.argsort(groups[rows], kind="stable")]
    paired = groups[rows[1:]] == groups[rows[:-1]]
    agreeing = 0
    for _, own in features.items():
        values = pd.factorize(own, use_na_sentinel=False)[0]
        chance = ((np.bincount(values) / len(values)) ** 2).sum()
        agreeing += (values[rows[1:]] == values[rows[:-1]])[paired].mean() > 1 - 0.1 * (1 - chance)
    return groups if 2 * agreeing >= features.shape[1] else None
