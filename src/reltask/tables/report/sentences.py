"""What `reltask fit` found, in sentences. The report and the terminal say the same."""

import math
import re
from collections.abc import Sequence

import numpy as np

from reltask.tables.answers import verdicts
from reltask.tables.answers.baselines import TARGET_ONLY
from reltask.tables.answers.likeness import ALIKE, CANNOT_TELL, PARTLY, UNLIKE
from reltask.tables.answers.verdicts import HELPED, HURT, NO_DIFFERENCE, NOT_TESTED, TOO_FEW, Gain
from reltask.tables.findings import Findings
from reltask.tables.options import NO_SOURCES
from reltask.tables.reading.spelling import counted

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
_WANTED_RECALL = 0.75
_MOST_NAMES = 5


def _supports(verdict: str, ours: int, alone: int) -> bool:
    """A verdict rests on probabilities, so counts of right answers may point the other way."""
    return (verdict == HELPED and ours > alone) or (verdict == HURT and ours < alone)


def _ratio(value: float) -> str:
    """Two digits, or two decimals near 1."""
    if 0.8 < value < 1.3:
        return f"{value:.2f}"
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


class Sentences:
    """Each method gives one statement in the table's own words, or "" where there is none to make."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.dataset = findings, findings.dataset
        self.validation, self.method = findings.validation, findings.options.method
        dataset, target, items = findings.dataset, findings.target, findings.dataset.item_names
        self.task, self.row = _noun(findings.options.task, "task"), "row"
        if items is not None and items.iloc[dataset.labelled_rows(target)].is_unique:
            self.row = _noun(str(items.name), "row")
        self.tasks, self.rows = _plural(self.task), _plural(self.row)
        self.target = "" if target is None else self.named([dataset.task_names[target]])
        self.label = "the label" if dataset.label_column.lower() == "label" else f"“{dataset.label_column}”"
        self.outcome = self.being(dataset.classes[1]) if len(dataset.classes) == 2 else self.label

    def being(self, name: str) -> str:
        return f"the label “{name}”" if self.label == "the label" else f"{self.label} being “{name}”"

    def named(self, tasks: Sequence[str]) -> str:
        """A bare 3 or b would not read as a name."""
        if all(len(name) > 2 and not name[0].isdigit() for name in tasks):
            return joined(tasks)
        return f"{self.tasks if len(tasks) > 1 else self.task} {joined(tasks)}"

    def count(self, number: int, kind: str = "") -> str:
        return f"{number:,} {kind}{self.row if number == 1 else self.rows}"

    def summary(self) -> list[str]:
        """For the terminal."""
        lines = [
            self.data(),
            " ".join([self.verdict(), *self.answer()]),
            self.stand_ins(),
            " ".join(filter(None, [self.quality(), self.never_predicted(), self.threshold()])),
            self.sources(),
            self.groups(),
            self.effects(),
            self.doubts(),
            self.predictions(),
        ]
        return [line for line in lines if line]

    def title(self) -> str:
        return f"Predicting {self.label} for {self.target or f'every {self.task}'}"

    def data(self) -> str:
        dataset = self.dataset
        labelled, own = dataset.labelled_rows(), dataset.labelled_rows(self.findings.target)
        n_tasks = len(np.unique(dataset.tasks[labelled]))
        has = f"{self.count(len(own), 'labelled ')}; {self.label} has {len(dataset.classes)} classes"
        if not len(own):
            has = f"no labelled {self.rows} yet"
        elif len(dataset.classes) == 2:
            positives = f"“{dataset.classes[1]}” for {dataset.labels[own].sum():,} of them"
            has = f"{self.count(len(own), 'labelled ')}; {self.label} is {positives}"
        if not self.target:
            return f"The {n_tasks:,} {self.tasks} have {has}."
        others = n_tasks - bool(len(own))
        rest = f"{others:,} other {self.tasks} have" if others > 1 else f"other {self.task} has"
        their_labels = counted(len(labelled) - len(own), "label")
        return f"The target, {self.target}, has {has}. The {rest} {their_labels}."

    def verdict(self) -> str:
        if self.method == NO_SOURCES:
            return f"{NO_SOURCES} uses no source, so there is no transfer to judge."
        return _HEADLINES[self.findings.verdict]

    def answer(self) -> list[str]:
        """What the verdict rests on, and what limits it."""
        verdict, validation, sentences = self.findings.verdict, self.validation, []
        if validation and verdict in _AGAINST:
            ours, alone = (int(validation.is_right(own).sum()) for own in (self.method, TARGET_ONLY))
            whose = f"{self.target}'s" if self.target else "all"
            sentences.append(
                f"With the other {self.tasks}, {ours:,} of {whose} {self.count(len(validation.rows))} were "
                f"predicted right; without them, {alone:,}."
                if _supports(verdict, ours, alone)
                else f"With the other {self.tasks}, the probabilities given to held-out labels were "
                f"{_AGAINST[verdict]} than without them."
            )
        if self.target and not len(self.dataset.labelled_rows(self.findings.target)):
            sentences.append(
                f"With no labels of its own, {self.target} is predicted as a new {self.task} would be."
            )
        elif verdict == TOO_FEW and (validation is None or math.isnan(validation.gains[0].low)):
            sentences.append(
                f"A verdict needs {verdicts.LEAST_ITEMS} different labelled {self.rows}, with "
                f"{verdicts.LEAST_PER_CLASS} in each of two classes."
            )
        return sentences

    def stand_ins(self) -> str:
        if (found := self.findings.stand_ins) is None:
            return ""
        table, verdict = found.table, found.gain.verdict
        least, most = table["training_rows"].min(), table["training_rows"].max()
        size = counted(most, "label") if least == most else f"{least:,} to {most:,} labels"
        ours, alone = (round(100 * table[name].mean()) for name in ("accuracy", "accuracy_alone"))
        shares = f": {ours}% were predicted right with the others, and {alone}% without"
        return (
            f"As a guide, {len(table)} other {self.tasks} stood in for {self.target}, each cut to {size}, "
            f"and {_ON_STAND_INS[verdict]}{shares * _supports(verdict, ours, alone)}. That describes those "
            f"{self.tasks}, not {self.target} itself."
        )

    def gain(self, gain: Gain) -> str:
        interval = "" if math.isnan(gain.low) else f" (90% interval {gain.low:+.3f} to {gain.high:+.3f})"
        return (
            f"{self.method} against {gain.baseline}: {gain.mean:+.3f} in held-out "
            f"log-likelihood per row{interval}, {_AGAINST.get(gain.verdict, gain.verdict)}."
        )

    def quality(self) -> str:
        if self.validation is None:
            return ""
        own = self.validation.scores.iloc[0]
        sentence = (
            f"On held-out {self.rows} the accuracy is {own.accuracy:.0%} (95% interval "
            f"{own.accuracy_low:.0%} to {own.accuracy_high:.0%})"
        )
        if not math.isnan(own.auc):
            sentence += f", and the AUC is {own.auc:.2f} ({own.auc_low:.2f} to {own.auc_high:.2f})"
        if not self.validation.has_signal:
            sentence += ". Its probabilities were no better there than a guess from how common each class is"
        return f"{sentence}."

    def never_predicted(self) -> str:
        if self.validation is None:
            return ""
        labels = self.validation.labels
        missed = np.setdiff1d(labels, self.validation.log_proba[self.method].argmax(axis=1))
        if not len(missed):
            return ""
        names = joined([f"“{self.dataset.classes[label]}”" for label in missed])
        return f"The model never predicted {names}, the label of {np.isin(labels, missed).sum():,} of them."

    def threshold(self) -> str:
        """Only where the usual threshold misses most of the positive class."""
        table = self.findings.thresholds
        if table.empty or self.validation is None or not self.validation.has_signal:
            return ""
        usual, enough = table[table["threshold"] == 0.5].iloc[0], table[table["recall"] >= _WANTED_RECALL]
        if usual["recall"] >= 0.5 or enough.empty:
            return ""
        lower, positives = enough.iloc[-1], int(self.validation.labels.sum())
        caught = round(lower["recall"] * positives)
        return (
            f"From a probability of 0.5 it caught {usual['recall'] * positives:,.0f} of the {positives:,} "
            f"that are “{self.dataset.classes[1]}”. From {lower['threshold']:g} it caught {caught:,}, with "
            f"{counted(int(lower['flagged']) - caught, 'false alarm')}."
        )

    def sources(self) -> str:
        sources = self.findings.sources
        if sources.empty:
            return ""
        names = {kind: own.tolist() for kind, own in sources.groupby("likeness")["source"]}
        if list(names) == [CANNOT_TELL]:
            return f"The data cannot tell which {self.tasks} label like {self.target}."
        leads = {
            ALIKE: f"Like {self.target}",
            PARTLY: f"Partly like {self.target}",
            UNLIKE: f"Unlike {self.target}",
            CANNOT_TELL: "Too uncertain to tell",
        }
        parts = [f"{lead}: {self.named(names[kind])}." for kind, lead in leads.items() if kind in names]
        return " ".join(parts)

    def groups(self) -> str:
        """With one target, `sources` answers this question."""
        similarity = self.findings.similarity
        if not self.findings.options.all_tasks or len(similarity.names) < 3:
            return ""
        groups, subject = similarity.members(), f"{len(similarity.names):,} {self.tasks}"
        if not similarity.has_signal:
            return f"The data cannot tell which {self.tasks} label alike."
        if len(groups) == 1:
            return f"By how they label, the {subject} form no clear groups."
        members = "; ".join(map(joined, groups))
        return f"By how they label, the {subject} fall into {len(groups)} groups: {members}."

    def effects(self) -> str:
        table = self.findings.effects
        tested = table.dropna(subset="odds_ratio_low")
        if tested.empty:
            return ""
        clear = tested[tested["stands_out"]]
        if "class" in table and (clear["odds_ratio"] > 1).any():
            clear = clear[clear["odds_ratio"] > 1]
        if clear.empty:
            shared = "" if self.target else f" that the {self.tasks} share"
            return f"No single column has an effect on {self.outcome}{shared} that stands out from chance."
        top = clear.iloc[0]
        outcome = self.being(top["class"]) if "class" in table else self.outcome
        ratio, low, high = (_ratio(top[f"odds_ratio{end}"]) for end in ("", "_low", "_high"))
        return (
            f"The clearest effect is that of {top['change']}, which multiplies the odds of {outcome} by "
            f"{ratio} (95% interval {low} to {high})."
        )

    def doubts(self) -> str:
        rows = self.findings.rows
        n_labels, doubtful = len(self.dataset.labelled_rows()), rows[rows["doubtful"]]
        if doubtful.empty:
            return f"None of the {n_labels:,} labels stands out as wrong."
        own = int((doubtful["role"] == "target").sum())
        whose = f", {own or 'none'} of them {self.target}'s" if self.target else ""
        verb = "is" if len(doubtful) == 1 else "are"
        return f"{len(doubtful):,} of the {n_labels:,} labels {verb} worth a second look{whose}."

    def predictions(self) -> str:
        table = self.findings.predictions
        if table.empty:
            return ""
        counts = table["prediction"].value_counts()
        classes = joined([f"“{name}” for {count:,}" for name, count in counts.items()])
        whose = "the" if self.findings.options.all_tasks else f"{self.target}'s"
        return f"Of {whose} {self.count(len(table), 'unlabelled ')}, the model predicts {classes}."


def joined(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMES:
        names = [*names[: _MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _noun(column: str, default: str) -> str:
    """`WorkerId` and `clinic_name` name a worker and a clinic; `Q1` names nothing."""
    stem = re.sub(r"[ _.]?(Id|ID)$|[ _.](id|name|no|nr|number|code)$", "", column)
    return stem.lower() if re.fullmatch(r"[A-Za-z][a-z]{2,}", stem) and not stem.endswith("s") else default


def _plural(noun: str) -> str:
    if noun.endswith(("x", "ch", "sh")):
        return f"{noun}es"
    return f"{noun[:-1]}ies" if re.search("[^aeiou]y$", noun) else f"{noun}s"
