"""Sets new rows against what the fit saw. It is the one check of `predict`, `adapt` and a fit's open rows.

An odd value is judged by what it does. The rows are predicted as they are, p, and with the odd values held to
the fit's range, q. If q were right, taking p would cost

    the mean over the rows of  sum_c q_c log(q_c / p_c)

in log-likelihood. For a number it is half the squared difference, in deviations of the prediction.

A large cost is a question, and any other odd value is a note. A code such as -999 and another spelling of
a category are always questions, since they are slips whatever they cost.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reltask.models.adaptive.likelihood.scale import INTERVAL_IN_DEVIATIONS
from reltask.models.adaptive.rows import spread_rows
from reltask.support.arrays import Bools, Floats
from reltask.tables.encoding.encoders import CategoryEncoder
from reltask.tables.model import Model
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.features import Features, gaps_of
from reltask.tables.reading.questions import Questions, QuotingNote
from reltask.tables.reading.schema import Column
from reltask.tables.reading.spelling import abbreviates, listed
from reltask.tables.reading.values.codes import are_codes

_LARGE_COST = 0.05
_LEAST_ROWS, _LEAST_SHARE = 3, 0.1  # fewer far values may be rare cases
_FEW_VALUES, _BEYOND_A_TAIL = 5, 0.25
_MOSTLY = 0.9
_MANY_COLUMNS = 200  # among so many, one of 0 and 1 is likely to be the count of a rare word
_SAMPLE = 500
_MOST_COLUMNS = 12  # that are tried one by one, and that get a note


@dataclass(frozen=True)
class _Oddity:
    column: str
    is_odd: Bools
    fact: str
    quotation: str  # which shows cells
    advice: str
    is_slip: bool = False
    held: Any = None  # the column within the fit's range, unless the odd values are too few to matter

    def ask(self, questions: Questions, remark: str = "") -> None:
        questions.about(self.column, " ".join(filter(None, [self.fact, self.quotation, remark, self.advice])))

    def note(self) -> str:
        return QuotingNote.of(f"Column {self.column!r} {self.fact}", self.quotation)


def check_new_rows(model: Model, features: Features, tasks: Coded | None, questions: Questions) -> None:
    if not len(features):
        return
    oddities = _oddities(model, features)
    for oddity in oddities:
        if oddity.is_slip:
            oddity.ask(questions)
    suspects = [
        oddity
        for oddity in oddities
        if oddity.held is not None and not oddity.is_slip and not questions.trusts(oddity.column)
    ]
    if suspects:
        for oddity in _costly(suspects, _cost_of_holding(model, features, tasks)):
            oddity.ask(questions, "That moves the predictions.")
    for oddity in oddities[:_MOST_COLUMNS]:
        questions.note(oddity.note())
    if others := [oddity.column for oddity in oddities[_MOST_COLUMNS:]]:
        questions.note(f"More columns have values unlike those that the fit saw: {listed(others)}.")


def _oddities(model: Model, features: Features) -> list[_Oddity]:
    """Those with the most odd rows come first."""
    found = []
    for column in model.reading.columns:
        if column.decisive:
            found.append(_emptiness(column, features[column.name]))
        if column.usual:
            found.append(_far_numbers(column, column.usual, features[column.name]))
        elif column.kind == "boolean":
            found.append(_neither_0_nor_1(column, features[column.name], features.width > _MANY_COLUMNS))
    for encoder in model.encoders:
        if isinstance(encoder, CategoryEncoder):
            found.append(_unknown_levels(encoder, features[encoder.column]))
    return sorted(filter(None, found), key=lambda oddity: -np.count_nonzero(oddity.is_odd))


def _cost_of_holding(
    model: Model, features: Features, tasks: Coded | None
) -> Callable[[list[_Oddity]], float]:
    rows = spread_rows(len(features), _SAMPLE)
    sample = features.take(rows)
    tasks = None if tasks is None else tasks.take(rows)
    as_given = model.predict(sample, tasks)

    def cost(oddities: list[_Oddity]) -> float:
        held = model.predict(
            sample.with_columns({one.column: one.held.take(rows) for one in oddities}), tasks
        )
        if model.scale:
            deviations = (held[:, 2] - held[:, 1]) / INTERVAL_IN_DEVIATIONS + 1e-300
            return float((((held[:, 0] - as_given[:, 0]) / deviations).clip(-1e9, 1e9) ** 2).mean() / 2)
        return float((held * np.log((held + 1e-12) / (as_given + 1e-12))).sum(axis=1).mean())

    return cost


def _costly(suspects: list[_Oddity], cost: Callable[[list[_Oddity]], float]) -> list[_Oddity]:
    """Those that cost much alone. If only all together do, as with counts in place of their logs, all."""
    if cost(suspects) < _LARGE_COST:
        return []
    return [oddity for oddity in suspects[:_MOST_COLUMNS] if cost([oddity]) >= _LARGE_COST] or suspects


def _emptiness(column: Column, values: Any) -> _Oddity | None:
    if (gaps := gaps_of(values)).mean() < _MOSTLY:
        return None
    fact = "all but decides the label, yet it is empty in the new rows."
    advice = "If it is known only after the outcome, leave it out of the fit with --ignore."
    return _Oddity(column.name, gaps, fact, "", advice, is_slip=True)


def _far_numbers(column: Column, usual: list[float], values: Floats) -> _Oddity | None:
    low, high = usual
    if not (is_far := (values < low) | (values > high)).any():
        return None
    far = np.sort(values[is_far])
    n_filled = np.count_nonzero(~np.isnan(values))
    fact = (
        f"lies far outside what the fit saw, which was well within {low:g} to {high:g}, in {len(far):,} of "
        f"the {n_filled:,} new rows."
    )
    # A -8 that the fit never saw is a number, and so is a stray count of 99. A -999 may not be.
    codes = far[are_codes(far) & (np.abs(far) > (9 if len(far) >= _LEAST_ROWS else 99))]
    if 2 * len(codes) > len(far):
        return _Oddity(column.name, is_far, fact, f"It has {codes[0]:g}.", _as_code(column, codes[0]), True)

    held = _held(values, is_far, usual) if len(far) >= max(_LEAST_ROWS, _LEAST_SHARE * n_filled) else None
    advice = "If it is on another scale, convert it."
    return _Oddity(column.name, is_far, fact, f"It has {far[len(far) // 2]:.6g}.", advice, held=held)


def _held(values: Floats, is_far: Bools, usual: list[float]) -> Floats:
    """The column within the fit's own range.

    A new year, or the tail of a column, goes to the nearer end. Far values that are many and vary may be on
    another scale. At the end of the range they would mislead just as well, so they are spread over it.
    """
    centre, width = np.mean(usual), np.ptp(usual) / 2  # `usual` has half the range as a margin on each side
    held = np.where(is_far, values.clip(centre - width / 2, centre + width / 2), values)
    distinct, ranks = np.unique(values[is_far], return_inverse=True)
    if len(distinct) > _FEW_VALUES and len(ranks) > _BEYOND_A_TAIL * np.count_nonzero(~np.isnan(values)):
        held[is_far] = centre + width / 2 * (ranks / (len(distinct) - 1) - 0.5)
    return held


def _neither_0_nor_1(column: Column, values: Floats, may_be_a_count: bool) -> _Oddity | None:
    if not (is_other := np.abs(values - 0.5) > 0.5).any():
        return None
    others = np.unique(values[is_other])
    fact = f"had only 0 and 1 in the fit, and has other values in {is_other.sum():,} of the new rows."
    quotation = f"It has {' and '.join(f'{value:g}' for value in others[:5])}."
    advice = f"If it is coded in another way, such as 1 and 2, recode it. {_as_code(column, others[-1])}"
    is_recoded = others.tolist() == [2] and not (values == 0).any()
    is_coded = bool(np.isin(others, [-1, 8, 9]).all())
    is_slip = (is_recoded or is_coded) and is_other.sum() >= _LEAST_ROWS and not may_be_a_count
    return _Oddity(column.name, is_other, fact, quotation, advice, is_slip, values.clip(0, 1))


def _as_code(column: Column, code: float) -> str:
    return f"If {code:g} means no value, say so with --missing {f'{column.name}={code:g}'!r}."


def _unknown_levels(encoder: CategoryEncoder, cells: Coded) -> _Oddity | None:
    if not (is_unknown := encoder.level_numbers(cells) < 0).any():
        return None
    names = cells.names_in(is_unknown)
    shown = listed([name or "(empty)" for name in names], most=5)
    fact = (
        f"has values that the model does not know in {is_unknown.sum():,} of the rows, which count as "
        "average."
    )
    levels = [level for level in encoder.levels if level]
    advice = f"The model knows {listed(levels)}. If they mean the same, spell them alike."

    unknown = [name for name in names if name]
    filled = ~gaps_of(cells)
    is_slip, held = False, None
    if unknown and len(levels) > 1 and not encoder.is_sparse and is_unknown[filled].mean() >= _MOSTLY:
        is_slip = len(unknown) == len(levels) or all(abbreviates(name, levels) for name in unknown)
        if 1 < len(unknown) <= len(levels):  # what they would do if they stood for the commonest levels
            stands_for = dict(zip(unknown, levels, strict=False))
            held = Coded(cells.codes, [stands_for.get(name, name) for name in cells.names])
    return _Oddity(encoder.column, is_unknown, fact, f"It has {shown}.", advice, is_slip, held)
