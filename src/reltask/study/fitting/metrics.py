"""The score columns of each way of scoring. The first is the headline, which figures and regret use."""

import math
from typing import NamedTuple

BOUND = "bound"  # the name under which the generating model is scored
TUNED = "tuned_"  # before a parameter's name, the column of its chosen values
UNDECIDED = "undecided"  # the column that says where `tune` had nothing to choose by


class Metric(NamedTuple):
    label: str
    tested: bool = True  # compared with the reference method in wilcoxon.csv
    higher_is_better: bool = True
    limits: tuple[float, float] = (0, 1)  # of its values, and so of an interval


METRICS = {
    "classification": {
        "log_likelihood": Metric("average class log-likelihood (on test data)", limits=(-math.inf, 0)),
        "accuracy": Metric("accuracy"),
        "auc": Metric("area under the ROC curve"),
        "brier": Metric("Brier score", higher_is_better=False),
        "training_log_likelihood": Metric(
            "log-likelihood of the target's training rows", tested=False, limits=(-math.inf, 0)
        ),
        "source_auc": Metric(
            "the chance that a relevant source gets more relevance than an irrelevant one", tested=False
        ),
        "row_auc": Metric("the same chance for the sources' rows", tested=False),
        "false_relevance": Metric(
            "relevance given to irrelevant sources", tested=False, higher_is_better=False
        ),
        "true_relevance": Metric("relevance given to relevant sources", tested=False),
        "effective_source_auc": Metric(
            "source_auc, crediting a source whose own regression agrees with the target's", tested=False
        ),
        "effective_false_relevance": Metric(
            "effective relevance of irrelevant sources", tested=False, higher_is_better=False
        ),
        "effective_true_relevance": Metric("effective relevance of relevant sources", tested=False),
        "features": Metric("features that the method got", tested=False, limits=(0, math.inf)),
    },
    "regression": {
        "r2": Metric("share of the test rows' variance explained", limits=(-math.inf, 1)),
        "rmse": Metric("root mean squared error", higher_is_better=False, limits=(0, math.inf)),
        "mae": Metric("mean absolute error", higher_is_better=False, limits=(0, math.inf)),
        "coverage": Metric("share of labels within the 90% interval", tested=False),
        "features": Metric("features that the method got", tested=False, limits=(0, math.inf)),
    },
    "labelling": {
        "np_f1": Metric("noun-phrase chunking F1 (%)", limits=(0, 100)),
        "pos_accuracy": Metric("part-of-speech accuracy (%)", limits=(0, 100)),
        "joint_accuracy": Metric("tokens with every label right (%)", limits=(0, 100)),
    },
}


def headline(scoring: str) -> str:
    return next(iter(METRICS[scoring]))
