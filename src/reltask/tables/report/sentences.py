"""What `reltask fit` found, in sentences. The report and the terminal say the same."""

import numpy as np
import pandas as pd

from reltask.tables.answers.held_out import OURS
from reltask.tables.answers.held_out_classes import HeldOutClasses
from reltask.tables.answers.likeness import ALIKE, CANNOT_TELL, PARTLY, UNLIKE
from reltask.tables.answers.thresholds import reaching
from reltask.tables.findings import Findings
from reltask.tables.reading.spelling import counted
from reltask.tables.report.amounts import amount
from reltask.tables.report.on_scores import catches, on_errors, on_quality
from reltask.tables.report.on_transfer import OnTransfer
from reltask.tables.report.words import Words, joined

SUGGESTED_RECALL = 0.8


def _ratio(value: float) -> str:
    """Two digits, or two decimals near 1."""
    if 0.8 < value < 1.3:
        return f"{value:.2f}"
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


class Sentences(Words):
    """Each method gives one statement in the table's own words, or "" where there is none to make."""

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self.findings, self.dataset = findings, findings.dataset
        self.transfer = OnTransfer(findings, self)

    def summary(self) -> list[str]:
        """For the terminal."""
        transfer = self.transfer
        lines = [
            self.data(),
            " ".join(
                filter(None, [transfer.verdict(), transfer.gain(), transfer.outlook(), transfer.advice()])
            ),
            transfer.conflict(),
            " ".join(filter(None, [self.quality(), self.threshold() or self.never_predicted()])),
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
        elif self.is_numeric:
            has = f"{self.count(len(own), 'labelled ')}; {self.label} is a number"
        elif len(dataset.classes) == 2:
            positives = f"“{dataset.classes[1]}” for {dataset.labels[own].sum():,} of them"
            has = f"{self.count(len(own), 'labelled ')}; {self.label} is {positives}"
        if not self.target:
            return f"The {n_tasks:,} {self.tasks} have {has}."
        others = n_tasks - bool(len(own))
        rest = f"{others:,} other {self.tasks} have" if others > 1 else f"other {self.task} has"
        their_labels = counted(len(labelled) - len(own), "label")
        return f"The target, {self.target}, has {has}. The {rest} {their_labels}."

    def quality(self) -> str:
        comparison = self.findings.comparison
        if comparison.empty:
            return ""
        rows = comparison.iloc[0], comparison.iloc[-1], f"On new {self.rows}, expect"
        return on_errors(*rows, self.unit) if self.is_numeric else on_quality(*rows)

    def never_predicted(self) -> str:
        if not isinstance(own := self.findings.evidence.own, HeldOutClasses):
            return ""
        missed = np.setdiff1d(own.labels, own.predicted(OURS))
        if not len(missed):
            return ""
        names = joined([f"“{self.dataset.classes[label]}”" for label in missed])
        count = np.isin(own.labels, missed).sum()
        return f"The model never predicted {names}, the label of {self.count(count, 'held-out ')}."

    def cut(self) -> pd.Series | None:
        """The row of thresholds.csv that is saved, or else suggested."""
        table, saved = self.findings.thresholds, self.findings.model.threshold
        if table.empty:
            return None
        return (
            reaching(table, SUGGESTED_RECALL) if saved is None else table[table["threshold"] == saved].iloc[0]
        )

    def threshold(self) -> str:
        """The saved one, or a lower one if 0.5 misses most of the positive class."""
        if (cut := self.cut()) is None:
            return ""
        table, positive = self.findings.thresholds, self.dataset.classes[1]
        if self.findings.model.threshold is not None:
            return f"From the saved threshold of {cut['threshold']:g} it {catches(cut, positive)}."
        usual = table.loc[table["threshold"] == 0.5, "recall"].item()
        if usual >= 0.5 or not self.findings.evidence.has_signal:
            return ""
        return (
            f"From a probability of 0.5 it catches only {usual:.0%}. From {cut['threshold']:g}, which "
            f"--recall {SUGGESTED_RECALL} saves, it {catches(cut, positive)}."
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
        """The other tasks have more labels, so their effect may stand out where the target's does not."""
        tested = self.findings.effects.dropna(subset="coefficient_low")
        if tested.empty:
            return ""
        clear = tested[tested["stands_out"] | tested["shared_stands_out"]]
        clear = clear.sort_values("stands_out", ascending=False, kind="stable")
        if "class" in tested and (clear["odds_ratio"] > 1).any():
            clear = clear[clear["odds_ratio"] > 1]
        if clear.empty:
            shared = "" if self.target else f" that the {self.tasks} share"
            return f"No single column has an effect on {self.outcome}{shared} that stands out from chance."

        top = clear.iloc[0]
        outcome = (
            f"{self.being(top['class'])}, against an average class," if "class" in tested else self.outcome
        )
        name = "difference" if self.is_numeric else "odds_ratio"
        sizes = self._size_of(top, name, "95% interval ")
        if self.target:
            shared = self._size_of(top, f"shared_{name}")
            sizes += f" for {self.target}, and by {shared} for the other {self.tasks}"
        does = "changes" if self.is_numeric else "multiplies the odds of"
        return f"The clearest effect is that of {top['change']}, which {does} {outcome} by {sizes}."

    def _size_of(self, effect: pd.Series, name: str, called: str = "") -> str:
        values = [effect[name + end] for end in ("", "_low", "_high")]
        size, low, high = (amount(value, self.unit) if self.is_numeric else _ratio(value) for value in values)
        return f"{size} ({called}{low} to {high})"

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
        whose = "the" if self.findings.options.all_tasks else f"{self.target}'s"
        if self.is_numeric:
            return (
                f"Each of {whose} {self.count(len(table), 'unlabelled ')} has a prediction and an interval."
            )
        counts = table["prediction"].value_counts()
        classes = joined([f"“{name}” for {count:,}" for name, count in counts.items()])
        return f"Of {whose} {self.count(len(table), 'unlabelled ')}, the model predicts {classes}."
