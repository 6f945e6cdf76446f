"""What `reltask fit` found, in the table's own words. The report and the terminal say the same."""

import math
import re
from collections.abc import Sequence

import numpy as np

from reltask.tables.answers.baselines import POOLED, TARGET_ONLY
from reltask.tables.answers.verdicts import (
    HELPED,
    HURT,
    LEAST_ITEMS,
    LEAST_PER_CLASS,
    NO_DIFFERENCE,
    NOT_TESTED,
    TOO_FEW,
    Gain,
)
from reltask.tables.explanation import ALIKE, CANNOT_TELL, PARTLY, UNLIKE, are_toss_ups
from reltask.tables.methods import NO_SOURCES
from reltask.tables.reading.spelling import counted
from reltask.tables.study import Study

_DOUBTFUL = 0.2  # a label's probability, over that of a blind guess
_OTHERS = (PARTLY, UNLIKE, CANNOT_TELL)
_MOST_NAMES = 5
_HEADLINES = {
    HELPED: "Transfer helped.",
    HURT: "Transfer hurt.",
    NO_DIFFERENCE: "Transfer made no real difference.",
    TOO_FEW: "There are too few rows to tell whether transfer helped.",
    NOT_TESTED: "Whether transfer helped was not tested, since --folds is 0.",
}
_ON_STAND_INS = {
    HELPED: "transfer helped them",
    HURT: "transfer hurt them",
    NO_DIFFERENCE: "transfer made no real difference to them",
    TOO_FEW: "they differ too much to say whether transfer helps",
}
_AGAINST = {HELPED: "better", HURT: "worse"}


def _noun(column: str | None, default: str) -> str:
    """`WorkerId` and `clinic_name` name a worker and a clinic; `Q1` names nothing."""
    stem = re.sub(r"[ _.]?(Id|ID)$|[ _.](id|name|no|nr|number|code)$", "", column or "")
    return stem.lower() if re.fullmatch(r"[A-Za-z][a-z]{2,}", stem) and not stem.endswith("s") else default


def plural(noun: str) -> str:
    if noun.endswith(("x", "ch", "sh")):
        return f"{noun}es"
    return f"{noun[:-1]}ies" if re.search("[^aeiou]y$", noun) else f"{noun}s"


def _joined(names: Sequence[str]) -> str:
    shown = (
        [*names[: _MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1:,} more"]
        if len(names) > _MOST_NAMES
        else names
    )
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


class Sentences:
    def __init__(self, study: Study) -> None:
        self.study, dataset = study, study.dataset
        self.task = _noun(dataset.task_column, "task")
        self.tasks = plural(self.task)
        own = dataset.labelled_rows(study.target)
        names = dataset.item_names
        is_one_row_each = names is not None and not names.iloc[own].duplicated().any()
        self.row = _noun(str(names.name), "row") if names is not None and is_one_row_each else "row"
        self.rows = plural(self.row)
        self.target = "" if study.target is None else self.named(dataset.task_names[study.target])
        self._is_plain_label = dataset.label_column.lower() == "label"
        self.label = "the label" if self._is_plain_label else f"“{dataset.label_column}”"
        self.outcome = self._being(dataset.classes[1]) if len(dataset.classes) == 2 else self.label

    def _being(self, name: str) -> str:
        return f"the label “{name}”" if self._is_plain_label else f"{self.label} being “{name}”"

    def named(self, task: str) -> str:
        """A bare 3 or b would not read as a name."""
        return task if len(task) > 2 and not task[0].isdigit() else f"{self.task} {task}"

    def _names(self, tasks: Sequence[str]) -> str:
        if all(self.named(name) == name for name in tasks):
            return _joined(tasks)
        return f"{self.tasks if len(tasks) > 1 else self.task} {_joined(tasks)}"

    def _count(self, number: int, kind: str = "") -> str:
        return f"{number:,} {kind}{self.row if number == 1 else self.rows}"

    def title(self) -> str:
        return f"Predicting {self.label} for {self.target or f'every {self.task}'}"

    def data(self) -> str:
        dataset = self.study.dataset
        labelled, own = dataset.labelled_rows(), dataset.labelled_rows(self.study.target)
        n_tasks = len(np.unique(dataset.tasks[labelled]))
        if len(dataset.classes) == 2:
            classes = f"{self.label} is “{dataset.classes[1]}” for {dataset.labels[own].sum():,} of them"
        else:
            classes = f"{self.label} has {len(dataset.classes)} classes"
        if self.study.target is None:
            return f"The {n_tasks:,} {self.tasks} have {self._count(len(own), 'labelled ')}; {classes}."
        others = n_tasks - bool(len(own))
        rest = f"{others:,} other {self.tasks} have" if others > 1 else f"other {self.task} has"
        has = (
            f"{self._count(len(own), 'labelled ')}; {classes}" if len(own) else f"no labelled {self.rows} yet"
        )
        return (
            f"The target, {self.target}, has {has}. The {rest} {counted(len(labelled) - len(own), 'label')}."
        )

    def verdict(self) -> str:
        if self.study.options.method == NO_SOURCES:
            return f"{NO_SOURCES} uses no source, so there is no transfer to judge."
        return _HEADLINES[self.study.verdict]

    def answer(self) -> list[str]:
        """The counts behind the verdict, and what limits it."""
        study, validation = self.study, self.study.validation
        sentences = []
        if validation is not None:
            ours, alone = (validation.is_right(own).sum() for own in (study.options.method, TARGET_ONLY))
            whose = f"{self.target}'s" if self.target else "all"
            right = f"{ours:,} of {whose} {self._count(len(validation.rows))} were predicted right"
            if study.options.method == NO_SOURCES:
                sentences.append(f"{right}.")
            else:
                sentences.append(f"With the other {self.tasks}, {right}; without them, {alone:,}.")
            if (study.verdict == HELPED and ours <= alone) or (study.verdict == HURT and ours >= alone):
                sentences.append(
                    "The verdict rests on the probabilities given, which show more than these counts."
                )
            if not validation.has_signal:
                sentences.append(
                    f"The model predicts {self.label} no better than a guess from how common each class is."
                )
        if study.is_new_task:
            sentences.append(
                f"With no labels of its own, {self.target} is predicted as a new {self.task} would be."
            )
        elif study.verdict == TOO_FEW and (validation is None or math.isnan(validation.gains[0].low)):
            sentences.append(
                f"A verdict needs {LEAST_ITEMS} different labelled {self.rows}, with "
                f"{LEAST_PER_CLASS} in each of two classes."
            )
        return sentences

    def stand_ins(self) -> str:
        if (found := self.study.stand_ins) is None:
            return ""
        table = found.table
        least, most = table["training_rows"].min(), table["training_rows"].max()
        size = counted(most, "label") if least == most else f"{least:,} to {most:,} labels"
        return (
            f"As a guide, {len(table)} other {self.tasks} stood in for {self.target}, each cut to {size}, "
            f"and {_ON_STAND_INS[found.gain.verdict]}: {table['accuracy'].mean():.0%} were predicted right "
            f"with the others, and {table['accuracy_alone'].mean():.0%} without. That describes those "
            f"{self.tasks}, not {self.target} itself."
        )

    def gains(self) -> list[str]:
        validation = self.study.validation
        return [self._gain(gain) for gain in validation.gains] if validation else []

    def _gain(self, gain: Gain) -> str:
        interval = "" if math.isnan(gain.low) else f" (90% interval {gain.low:+.3f} to {gain.high:+.3f})"
        return (
            f"{self.study.options.method} against {gain.baseline}: {gain.mean:+.3f} in held-out "
            f"log-likelihood per row{interval}, {_AGAINST.get(gain.verdict, gain.verdict)}."
        )

    def pooling(self) -> str:
        if (validation := self.study.validation) is None:
            return ""
        return f"Treating all {self.tasks} as one got {validation.is_right(POOLED).sum():,} right."

    def mistakes(self) -> str:
        if (validation := self.study.validation) is None:
            return ""
        method = self.study.options.method
        right, unsure = validation.is_right(method), are_toss_ups(np.exp(validation.log_proba[method]))
        sentence = f"The model was wrong about {(~right).sum():,} of the {self._count(len(right))}"
        if not unsure.any() or unsure.all():
            return f"{sentence}, and {'every one' if unsure.any() else 'none'} was a toss-up."
        return (
            f"{sentence}: {(~right & unsure).sum():,} of the {unsure.sum():,} that it called a toss-up, and "
            f"{(~right & ~unsure).sum():,} of the other {(~unsure).sum():,}."
        )

    def sources(self) -> str:
        sources = self.study.sources
        if sources.empty:
            return ""
        if (sources["likeness"] == CANNOT_TELL).all():
            return f"The data cannot tell which {self.tasks} are like {self.target}."
        if (sources["likeness"] == "").all():
            best = sources.nlargest(1, "matching_share").iloc[0]
            return (
                f"What the model predicts for {self.target} matches "
                f"{best['matching_share']:.0%} of the labels of "
                f"{self.named(str(best['source']))}{', more than of any other' * (len(sources) > 1)}."
            )
        names = {kind: own.tolist() for kind, own in sources.groupby("likeness")["source"]}
        alike = names.get(ALIKE, [])
        share = "All" if len(alike) == len(sources) else f"{len(alike) or 'None'} of the"
        lead = f"{share} {len(sources):,} other {self.tasks} label{'s' * (len(alike) < 2)} like {self.target}"
        if len(sources) == 1:
            lead = f"The other {self.task} {'labels' if alike else 'does not label'} like {self.target}"
        parts = [f"{lead}: {self._names(alike)}." if alike else f"{lead}."]
        parts += [f"{kind.capitalize()}: {self._names(names[kind])}." for kind in _OTHERS if kind in names]
        return " ".join(parts)

    def groups(self) -> str:
        if (similarity := self.study.similarity) is None or len(similarity.names) < 2:
            return ""
        groups, subject = similarity.members(), f"{len(similarity.names):,} {self.tasks}"
        if not similarity.has_signal:
            return f"The data cannot tell which {self.tasks} label alike: no model predicts {self.label}."
        if len(groups) > 1:
            listed = "; ".join(_joined(names) for names in groups)
            return f"By how they label, the {subject} fall into {len(groups)} groups: {listed}."
        between = np.median(similarity.agreement[~np.eye(len(similarity.names), dtype=bool)])
        scale = f"an agreement of {between:.2f}, where 1 is the same labels and 0 is chance"
        if len(similarity.names) == 2:
            return f"The {subject} have {scale}."
        return f"The {subject} form no clear groups. Two of them typically have {scale}."

    def doubts(self) -> str:
        rows = self.study.rows.dropna(subset="label_probability")
        if rows.empty:
            return ""
        least = max(0.01, round(_DOUBTFUL / len(self.study.dataset.classes), 2))
        doubtful = rows[rows["label_probability"] < least]
        under = f"gave under {least:.0%} to the label"
        if doubtful.empty:
            return f"None of the {len(rows):,} labels looks wrong: no {self.task}'s own model {under}."
        own = int((doubtful["role"] == "target").sum())
        whose = f", {own or 'none'} of them {self.target}'s" if self.target else ""
        return (
            f"{len(doubtful):,} of the {len(rows):,} labels {'looks' if len(doubtful) == 1 else 'look'} "
            f"doubtful{whose}: their own {self.task}'s model {under}."
        )

    def effects(self) -> str:
        table = self.study.effects
        unclear = (table["odds_ratio_low"] <= 1) & (table["odds_ratio_high"] >= 1)
        clear = table[~unclear & (table["kind"] != "embedding")]
        clear = clear[clear["effect"].abs() >= clear["effect"].abs().max() / 4]  # not what hardly ever occurs
        columns, words = (clear[clear["kind"] == kind] for kind in ("column", "word"))
        if len(columns) and len(words):  # a category of no consequence must not hide the text
            clear = columns if columns["effect"].abs().max() >= words["effect"].abs().max() else words
        if "class" in table or (clear["kind"] == "word").all():
            clear = clear[clear["odds_ratio"] > 1]
        validation = self.study.validation
        if clear.empty or (validation is not None and not validation.has_signal):
            shared = "" if self.target else f" that the {self.tasks} share"
            return f"No single column has a clear effect on {self.outcome}{shared}."
        top = clear.iloc[0]
        outcome = self._being(top["class"]) if "class" in table else self.outcome
        size = float(f"{max(top['odds_ratio'], 1 / top['odds_ratio']):.2g}")
        times = "more than 100" if size > 100 else f"{size:g}"
        verb = "multiplies" if top["odds_ratio"] >= 1 else "divides"
        return f"The most telling sign is {top['change']}, which {verb} the odds of {outcome} by {times}."

    def predictions(self) -> str:
        table = self.study.predictions
        if table.empty:
            return ""
        counts = table["prediction"].value_counts()
        classes = _joined([f"“{name}” for {count:,}" for name, count in counts.items()])
        whose = f"{self.target}'s" if self.target and not self.study.options.all_tasks else "the"
        toss_ups = int(table["toss_up"].sum())
        return (
            f"Of {whose} {self._count(len(table), 'unlabelled ')}, the model predicts {classes}; "
            f"{toss_ups or 'none'} {'are toss-ups' if toss_ups > 1 else 'is a toss-up'}."
        )

    def next_labels(self) -> str:
        table = self.study.predictions.dropna(subset="priority")
        table = (
            table[table["task"] == self.study.dataset.task_names[self.study.target]]
            if self.study.target is not None
            else table[:0]
        )
        if len(table) < 2:
            return ""
        best = table.nlargest(min(3, len(table) - 1), "priority")
        has_items = "item" in best and self.row != "row" and best["item"].str.len().between(1, 30).all()
        noun, names = (self.row, best["item"]) if has_items else ("row", best["row"])
        return (
            f"Labelling {plural(noun) if len(best) > 1 else noun} "
            f"{_joined(list(map(str, names)))} next would teach it most."
        )

    def summary(self) -> list[str]:
        """All of them, for the terminal."""
        lines = [
            self.data(),
            " ".join([self.verdict(), *self.answer()]),
            self.stand_ins(),
            self.sources(),
            self.groups() if self.study.options.all_tasks else "",
            self.effects(),
            self.doubts(),
            f"{self.predictions()} {self.next_labels()}".strip(),
            *self.gains(),
        ]
        return [line for line in lines if line]
