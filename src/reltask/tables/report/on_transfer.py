"""The headline: whether transfer helped, by how much, and what to do."""

import math

from reltask.tables.answers.held_out import LEAST_ITEMS, TARGET_ONLY
from reltask.tables.answers.held_out_classes import LEAST_PER_CLASS
from reltask.tables.answers.likeness import CANNOT_TELL, UNLIKE
from reltask.tables.answers.verdicts import HELPED, HURT, MARGIN, NO_DIFFERENCE, NOT_TESTED, TOO_FEW
from reltask.tables.findings import Findings
from reltask.tables.options import NO_SOURCES, POOL_METHODS
from reltask.tables.reading.spelling import counted
from reltask.tables.report.words import Words

_VERDICTS = {
    HELPED: "Transfer helped.",
    HURT: "Transfer hurt.",
    NO_DIFFERENCE: "Transfer made no real difference.",
    TOO_FEW: "There are too few rows to tell whether transfer helped.",
    NOT_TESTED: "Whether transfer helped was not tested, since --folds is 0.",
}


class OnTransfer:
    """Each method gives one statement, or "" where there is none to make."""

    def __init__(self, findings: Findings, words: Words) -> None:
        self._findings, self._words, self._evidence = findings, words, findings.evidence
        self._is_judged = findings.verdict != NOT_TESTED and bool(self._evidence.held_out)
        self._gain = self._evidence.gain(TARGET_ONLY)
        self._has_interval = self._is_judged and not math.isnan(self._gain.low)
        self._n_labels = len(findings.dataset.labelled_rows(findings.target))
        self._gains_on_noise = self._has_interval and self._gain.low > 0 and not self._evidence.has_signal

    def verdict(self) -> str:
        if self._findings.options.method == NO_SOURCES:
            return f"{NO_SOURCES} uses no source, so there is no transfer to judge."
        if self._gains_on_noise:
            return "Nothing was learned from the columns."
        if self._findings.verdict == HELPED and not self._n_labels:
            return "Transfer should help."
        return _VERDICTS[self._findings.verdict]

    def gain(self) -> str:
        words = self._words
        if self._findings.verdict == NOT_TESTED:
            return ""
        if not self._has_interval:
            of_classes = "" if words.is_numeric else f", with {LEAST_PER_CLASS} in each of two classes"
            return f"A verdict needs {LEAST_ITEMS} different labelled {words.rows}{of_classes}."
        value, low, high = self._gain
        alone = f"{words.target} alone" if words.target else f"each {words.task} alone"
        known = "the usual value" if words.is_numeric else "how common each class is"
        cause = f", and comes only from knowing {known}" if self._gains_on_noise else ""
        return f"The gain over {alone} is {value:+.3f} (90% interval {low:+.3f} to {high:+.3f}){cause}."

    def advice(self) -> str:
        verdict, options = self._findings.verdict, self._findings.options
        if verdict == NOT_TESTED:
            return ""
        if self._has_interval and not self._evidence.has_signal:
            return "Do not rely on this model: nothing shows that it beats a guess."
        if verdict == HURT and options.method not in POOL_METHODS:
            return "Try the default method, which can leave the others out."
        is_ahead = self._has_interval and self._gain.value > 0
        return {
            HELPED: "Use this model.",
            HURT: f"Prefer a model that leaves the other {self._words.tasks} out.",
            NO_DIFFERENCE: "Either model will do.",
            TOO_FEW: "Label more. Until then, this model is the better bet." if is_ahead else "Label more.",
        }[verdict]

    def conflict(self) -> str:
        words = self._words
        if words.target and not self._n_labels:
            return f"With no labels of its own, {words.target} is predicted as a new {words.task} would be."
        likeness = self._findings.sources["likeness"]
        if self._evidence.is_in_conflict:
            reason = "they follow the others' rule far less than the rest do"
        elif (likeness == UNLIKE).mean() > 0.5 and likeness.isin([UNLIKE, CANNOT_TELL]).all():
            reason = "most of those label unlike it, and none is seen to label alike"
        else:
            return ""
        conflict = f"The labels of {words.target} conflict with the other {words.tasks}'"
        return f"{conflict}: {reason}. Check that they mean the same."

    def outlook(self) -> str:
        """At the first number of labels where the gain is gone, or else the largest."""
        later = self._findings.outlook.query(f"labels > {self._n_labels}")
        if later.empty or self._gain.value <= MARGIN or not self._evidence.has_signal:
            return ""
        faded = later[later["gain"] <= MARGIN]
        row = later.iloc[-1] if faded.empty else faded.iloc[0]
        return f"With {int(row['labels']):,} labels it would be about {row['gain']:+.3f}."

    def meaning(self) -> str:
        if not self._has_interval:
            return ""
        if self._words.is_numeric:
            change = math.expm1(-self._gain.value)
            size = f"{abs(change):.0%} {'smaller' if change <= 0 else 'larger'}"
            return f"A gain of {self._gain.value:+.3f} means that the typical error is {size}."
        change = math.expm1(self._gain.value)
        return (
            f"A gain of {self._gain.value:+.3f} means that the true label typically gets {abs(change):.0%} "
            f"{'more' if change >= 0 else 'less'} probability."
        )

    def basis(self) -> str:
        words, stand_ins = self._words, self._findings.stand_ins
        own = self._evidence.own
        parts = []
        if own is not None:
            whose = f"{words.target}'s own" if words.target else "all"
            parts.append(f"{whose} {words.count(len(own.labels))}, each predicted without its label")
        if len(stand_ins):
            least, most = stand_ins["training_rows"].min(), stand_ins["training_rows"].max()
            size = counted(most, "label") if least == most else f"{least:,} to {most:,} labels"
            others = f"{len(stand_ins)} other {words.tasks if len(stand_ins) > 1 else words.task}"
            parts.append(f"{others} that stood in for {words.target}, cut to {size}")
        return f"The figures on this page come from {', and from '.join(parts)}." if parts else ""
