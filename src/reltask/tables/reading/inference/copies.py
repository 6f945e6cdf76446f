"""Finds the rows that are one item, so that no split puts a row on one side and its copy on the other."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from reltask.support.arrays import Array, Ints

_BEYOND_CHANCE = 10  # times as many repeats as independent columns would give
_BEYOND_DOUBT = 10_000
_LEAST_TEXTS, _LEAST_WORDS = 20, 3
_MOST_DIFFERING = 3  # columns, such as the time that a label took
_SAMPLE_ROWS, _MOST_COLUMNS = 20_000, 300  # in which near copies are looked for
_LARGEST_ITEM = 10  # times the size of a usual one,
_LARGEST_SHARE = 0.05  # or so much of the table if no task has it twice


def copy_groups(features: pd.DataFrame, tasks: Ints, identifiers: Sequence[pd.Series]) -> list[Ints]:
    """Ways to group the rows. In each, copies share a number, and a row that has no copy is -1."""
    groups = [_same_features(features, tasks), _same_text(features)]
    for kept in _steady_columns(features):
        groups.append(_same_features(features[kept], tasks, left_out=features.shape[1] - len(kept)))
    groups += [_same_identifier(features, cells) for cells in identifiers]
    found = [_without_stock_values(way, tasks) for way in groups if way is not None and (way >= 0).any()]
    return [way for way in found if (way >= 0).any()]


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


def _tasks_per_group(groups: Ints, tasks: Ints) -> Ints:
    """For each row, how many tasks have its group."""
    n_tasks = tasks.max() + 1
    return np.bincount(pd.unique(groups * n_tasks + tasks) // n_tasks)[groups]


def _without_stock_values(groups: Ints, tasks: Ints) -> Ints:
    """A phrase such as "no comment" fills far more rows than an item does, and will recur in new rows."""
    numbers = pd.factorize(np.where(groups < 0, -1 - np.arange(len(groups)), groups))[0]
    sizes = np.bincount(numbers)
    is_usual = sizes[numbers] <= _LARGEST_ITEM * np.median(sizes)
    most_labels = np.minimum(1.5 * _tasks_per_group(numbers, tasks), _LARGEST_SHARE * len(groups))
    return np.where(is_usual | (sizes[numbers] <= most_labels), groups, -1)


def _same_features(features: pd.DataFrame, tasks: Ints, left_out: int = 0) -> Ints | None:
    """Equal rows are copies if there are far more of them than independent columns would give.

    If columns were `left_out`, most rows must be copies, or else just one was and they are beyond doubt.
    """
    keys = pd.util.hash_pandas_object(features, index=False).to_numpy()
    if _distinct(keys) == len(keys):
        return None
    groups = pd.factorize(keys)[0]
    others = np.bincount(groups)[groups] - 1
    log_chance = np.zeros(len(groups))
    for _, cells in features.items():
        values = pd.factorize(cells, use_na_sentinel=False)[0]
        log_chance += np.log(np.bincount(values) / len(values))[values]
    by_chance = len(groups) * np.exp(log_chance)
    # Columns that go together, such as town and postcode, also beat chance; but they do so within a task.
    across_tasks = others + 1 <= 2 * _tasks_per_group(groups, tasks)
    copied = others > np.where(across_tasks, _BEYOND_CHANCE, _BEYOND_DOUBT) * by_chance
    if left_out and np.mean(copied & across_tasks) < 0.5:
        copied = across_tasks & (others > _BEYOND_DOUBT**2 * by_chance) & (left_out == 1)
    # Among many rare combinations, a few meet by chance.
    if copied.sum() <= 3 * by_chance[by_chance < 1 / _BEYOND_CHANCE].sum():
        return None
    if 2 * copied.sum() > np.count_nonzero(others):  # then the few that could be chance are copies too
        copied |= (others > 0) & across_tasks
    return np.where(copied, groups, -1)


def _steady_columns(features: pd.DataFrame) -> Iterator[list[str]]:
    """Leaves out one column after another, each time the one without which most rows of a sample repeat."""
    rows = np.random.default_rng(0).permutation(len(features))[:_SAMPLE_ROWS]
    names = list(features.columns[:: -(-features.shape[1] // _MOST_COLUMNS)])
    # A row's key is the sum of its cells' hashes, so that a subtraction leaves a column out.
    hashes = np.array([_hashes(features[name].iloc[rows], salt) for salt, name in enumerate(names)])
    distinct = _distinct(hashes.sum(axis=0))
    for _ in range(min(_MOST_DIFFERING, (len(names) + 1) // 5)):
        without = _distinct(hashes.sum(axis=0) - hashes)
        dropped = np.lexsort((-_distinct(hashes), without))[0]
        names, hashes = names[:dropped] + names[dropped + 1 :], np.delete(hashes, dropped, axis=0)
        # Once copies have shown, a few more repeats are chance.
        if without[dropped] < distinct * (1 if distinct > 0.9 * len(rows) else 0.8):
            distinct = without[dropped]
            yield names


def _hashes(cells: pd.Series, salt: int) -> Array:
    return np.random.default_rng(salt).integers(2**63, size=len(cells) + 1)[pd.factorize(cells)[0]]


def _distinct(keys: Array) -> Array:
    """How many different values there are along the last axis."""
    return 1 + np.count_nonzero(np.diff(np.sort(keys)), axis=-1)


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
    for _, column in features.items():
        values = pd.factorize(column, use_na_sentinel=False)[0]
        chance = ((np.bincount(values) / len(values)) ** 2).sum()
        differing = (values[rows[1:]] != values[rows[:-1]])[paired].mean()
        agreeing += differing < 0.1 * (1 - chance)
    return groups if 2 * agreeing >= features.shape[1] else None
