"""Which rows are one item: one person or thing. They stay on one side of every split, and count once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reltask.support.arrays import Ints
from reltask.tables.reading import rules
from reltask.tables.reading.features import Features
from reltask.tables.reading.inference.copies import copy_groups, joined
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.sheets.cells import Cells
from reltask.tables.reading.spelling import fold_value

_MOST_VISITS = 12  # an identifier with more rows may be a batch's, unless its name says otherwise
_LARGEST_SHARE = 0.1  # of the table, that one item may come to hold


def named_items(cells: Cells) -> Ints:
    """Spellings of one name share a number, and a row with no name has -1."""
    keys = [fold_value(name) or None for name in cells.coded.names]
    return pd.factorize(np.array(keys, dtype=object))[0][cells.coded.codes]


def infer_items(
    features: Features, tasks: Ints, item: Cells | None, identifiers: Sequence[Cells], questions: Questions
) -> Ints:
    """Each row's item, from the `item` column and from copies."""
    groupings = [] if item is None else [named_items(item)]
    items = joined(groupings, len(features))
    if copies := copy_groups(features.frame(), tasks, [cells.text for cells in identifiers]):
        n_named = items.max()
        groupings += copies
        items = joined(groupings, len(features))
        if items.max() < n_named:
            questions.note(
                f"{np.count_nonzero(np.max(copies, axis=0) >= 0):,} rows have a copy elsewhere in the table. "
                "Whenever a row is held out to test a model, so are its copies, in every task."
            )
    return items


def groups_within_tasks(values: Ints, tasks: Ints) -> Ints:
    """Rows with one value in one task share a number. A value of -1 stays -1."""
    return np.where(values < 0, -1, pd.factorize(values * (tasks.max() + 1) + tasks)[0])


def with_visits(items: Ints, tasks: Ints, identifier: Cells, questions: Questions) -> Ints:
    """Rows of one task with one identifier are taken for visits of one person, where that is plausible."""
    values = pd.factorize(identifier.text.mask(identifier.text == ""))[0]
    if values.max() + 1 == np.count_nonzero(values >= 0):
        return items
    visits = groups_within_tasks(values, tasks)
    merged = joined([items, visits], len(items))
    is_person = (
        rules.PERSON.fullmatch(identifier.name) or np.bincount(visits[visits >= 0]).max() <= _MOST_VISITS
    )
    is_small = np.bincount(merged).max() <= max(_LARGEST_SHARE * len(items), 2 * np.bincount(items).max())
    if merged.max() < items.max() and is_person and is_small:
        questions.note(
            f"The identifier {identifier.name!r} repeats within a task, so its rows count as one item. If "
            "they are different things, leave it out with --ignore."
        )
        items = merged
    is_split = pd.Series(items[values >= 0]).groupby(values[values >= 0]).nunique() > 1
    if is_split.mean() > 0.1:
        questions.note(
            f"The identifier {identifier.name!r} repeats. If such rows are one person or thing, name the "
            "column with --item, or the held-out scores may be too good."
        )
    return items
