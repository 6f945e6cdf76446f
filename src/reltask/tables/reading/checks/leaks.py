"""Columns that give the label away: a model would look perfect on the table, and fail on new rows."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reltask.support.arrays import Floats, Ints
from reltask.tables.reading import rules
from reltask.tables.reading.checks.labelled import Labelled
from reltask.tables.reading.features import Features, are_whole, gaps_of, is_number, is_text, value_numbers
from reltask.tables.reading.inference.items import groups_within_tasks, named_items
from reltask.tables.reading.questions import Questions
from reltask.tables.reading.sheets.cells import Cells
from reltask.tables.reading.spelling import quoted

_PURITY, _COVERAGE = 0.98, 0.5  # of the rows on one side that have a class, and of that class's rows
_BEYOND_CHANCE = 15.0  # in log-likelihood, against each task's own share of the class
_FIXES_THE_LABEL, _GOES_WITH_IT = 0.9, 0.5  # kappa
_MOST_CODES = 12  # a column with more values is no recoded label
_SAME_ORDER = 0.998  # Spearman's correlation
_LEAST_PEOPLE = 8
_SAMPLE = 20_000
_ORDER_P_VALUE = 1e-3
_AFTERWARDS = "If it is known only after the outcome, leave it out with --ignore."
_NAME_THE_ITEM = "If such rows are one person or thing, name the column with --item."


class Agreement(NamedTuple):
    """How far rows of different items that share a value also share their label.

        kappa = (observed - chance) / (1 - chance),    as Fleiss (1971) has it for the raters of one subject

    A label's chance is its share in its task.
    """

    kappa: float
    is_beyond_chance: bool

    @classmethod
    def of(cls, groups: Ints, labelled: Labelled) -> "Agreement":
        """A row of the group -1 is in none."""
        entries = np.flatnonzero(groups >= 0)
        if len(entries) and np.bincount(labelled.items).max() > 1:
            item_in_group = labelled.items[entries] * (groups.max() + 1) + groups[entries]
            entries = entries[np.unique(item_in_group, return_index=True)[1]]
        entries = entries[np.bincount(groups[entries])[groups[entries]] > 1]
        if not len(entries):
            return cls(0.0, False)
        groups, chance = groups[entries], labelled.base_rates[entries]
        others = np.bincount(groups)[groups] - 1
        class_in_group = groups * len(labelled.classes) + labelled.labels[entries]
        observed = (np.bincount(class_in_group)[class_in_group] - 1) / others
        kappa = (observed - chance).sum() / max((1 - chance).sum(), 1e-12)
        # Each row but a group's first would have had to hit its group's label.
        surprise = -kappa * (np.log(chance) * others / (others + 1)).sum()
        return cls(float(kappa), bool(surprise > _BEYOND_CHANCE))

    def reaches(self, kappa: float) -> bool:
        return self.is_beyond_chance and self.kappa >= kappa


def check_leaks(
    features: Features, labelled: Labelled, questions: Questions, known: Container[str] = ()
) -> None:
    """A column that a fit has `known` to decide the label is not asked about again."""
    sample = labelled.sample(_SAMPLE)
    for name, column in features.items():
        if name in known:
            continue
        values = column.take(sample.rows)
        doubt = (
            _through_gaps(column, labelled)
            or _through_ranks(values, sample)
            or _through_values(values, sample)
        )
        if doubt:
            questions.about(name, doubt)


def check_identifiers(identifiers: Sequence[Cells], labelled: Labelled, questions: Questions) -> None:
    """They are no features, but a model knows a patient again by the other columns."""
    for cells in identifiers:
        if cells.text.is_unique:
            continue
        groups = groups_within_tasks(named_items(cells)[labelled.rows], labelled.tasks)
        if Agreement.of(groups, labelled).reaches(_GOES_WITH_IT):
            questions.about(cells.name, f"repeats within a task, mostly with one label. {_NAME_THE_ITEM}")


def check_people(name: str, column: Any, labelled: Labelled, questions: Questions) -> None:
    """A feature that is called `patient` or `subject_id`, and whose values repeat."""
    if not rules.PERSON.fullmatch(name) or (values := _discrete(column.take(labelled.rows))) is None:
        return
    n_values = len(np.unique(values))
    n_groups = groups_within_tasks(values, labelled.tasks).max() + 1
    # A school `subject` recurs in every task. Sites may number their patients alike, but then say "id".
    is_persons = n_groups <= 1.1 * n_values or rules.IDENTIFIER.fullmatch(name)
    if is_persons and _LEAST_PEOPLE <= n_groups < len(values):
        questions.about(name, f"seems to name people, some of whom have several rows. {_NAME_THE_ITEM}")


def check_order(name: str, values: Floats, labelled: Labelled, questions: Questions) -> None:
    """A column that counts the rows is left out. If it goes with the label, it may be a rank."""
    from scipy.stats import kruskal

    within_task = pd.Series(values[labelled.rows]).groupby(labelled.tasks).rank(pct=True)
    by_class = [ranks for _, ranks in within_task.groupby(labelled.labels)]
    if within_task.nunique() > 1 and len(by_class) > 1 and kruskal(*by_class).pvalue < _ORDER_P_VALUE:
        questions.add(
            f"Column {name!r} counts the rows, and goes with the label. If it is a row number in a sorted "
            "table, leave it out with --ignore. If it is a rank, name it with --numeric."
        )


def _through_gaps(column: Any, labelled: Labelled) -> str:
    """Whether being filled, or being empty, gives a class away."""
    if not (gaps := gaps_of(column)).any():
        return ""
    gaps = gaps[labelled.rows]
    totals = np.bincount(labelled.labels, minlength=len(labelled.classes))
    for state, side in (("filled", ~gaps), ("empty", gaps)):
        counts = np.bincount(labelled.labels[side], minlength=len(totals))
        top = int(counts.argmax())
        if counts[top] < max(_PURITY * counts.sum(), _COVERAGE * totals[top]):
            continue
        surprise = _log_likelihood(counts[top], counts.sum()) - np.log(labelled.base_rates[side]).sum()
        if surprise > _BEYOND_CHANCE:
            return (
                f"gives the label away: of the {counts.sum():,} labelled rows where it is {state}, "
                f"{counts[top]:,} are {quoted(labelled.classes[top])}. {_AFTERWARDS}"
            )
    return ""


def _log_likelihood(hits: int, count: int) -> float:
    """Of so many hits, at their own rate."""
    return sum(part * np.log(part / count) for part in (hits, count - hits) if part)


def _through_ranks(column: Any, labelled: Labelled) -> str:
    """Whether it is a numeric label in other units, such as hours beside days."""
    if labelled.numbers is None or not is_number(column):
        return ""
    ranks = pd.DataFrame({"column": column, "label": labelled.numbers}).dropna().rank()
    if ranks.nunique().min() < _MOST_CODES or abs(ranks["column"].corr(ranks["label"])) < _SAME_ORDER:
        return ""
    return f"gives the label away: it puts the rows in the label's own order. {_AFTERWARDS}"


def _through_values(column: Any, labelled: Labelled) -> str:
    """Whether its value fixes the label: it is the label by another name, or a person's identifier."""
    if (values := _discrete(column)) is None:
        return ""
    n_values = values.max() + 1
    may_be_codes = n_values <= _MOST_CODES + len(labelled.classes) or not is_number(column)
    if may_be_codes and Agreement.of(values, labelled).reaches(_FIXES_THE_LABEL):
        advice = _AFTERWARDS if n_values < _LEAST_PEOPLE else f"{_NAME_THE_ITEM} {_AFTERWARDS}"
        return f"gives the label away: rows with the same value have the same label. {advice}"
    if n_values < _LEAST_PEOPLE:
        return ""
    groups = groups_within_tasks(values, labelled.tasks)
    if not Agreement.of(groups, labelled).reaches(_FIXES_THE_LABEL):
        return ""
    if is_number(column) and _neighbours_agree(column, groups, labelled):
        return ""
    return (
        "gives the label away: rows of one task with the same value have the same label. If one person or "
        f"thing has several rows, name the column that identifies it with --item. {_AFTERWARDS}"
    )


def _discrete(column: Any) -> Ints | None:
    """Each row's value, numbered, of a category or of whole numbers. A gap is -1."""
    if is_text(column) or (is_number(column) and not are_whole(column)):
        return None
    return np.where(gaps_of(column), -1, value_numbers(column))


def _neighbours_agree(column: Floats, groups: Ints, labelled: Labelled) -> bool:
    """Whether the next value has the same label too, as under a sharp rule, and unlike the next patient."""
    firsts = np.unique(groups, return_index=True)[1]
    firsts = firsts[np.lexsort((column[firsts], labelled.tasks[firsts]))]
    observed = np.mean(np.diff(labelled.labels[firsts]) == 0)
    chance = labelled.base_rates[firsts].mean()
    return bool(observed - chance > _GOES_WITH_IT * (1 - chance))
