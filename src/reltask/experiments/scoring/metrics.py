"""The score columns of each way of scoring. The first is the headline, which figures and regret use."""

from typing import NamedTuple

BOUND = "bound"  # the name under which the generating model is scored


class Metric(NamedTuple):
    label: str
    tested: bool = True  # compared with the reference method in wilcoxon.csv
    higher_is_better: bool = True


METRICS = {
    "classification": {
        "log_likelihood": Metric("average class log-likelihood (on test data)"),
        "accuracy": Metric("accuracy"),
        "auc": Metric("area under the ROC curve"),
        "brier": Metric("Brier score", higher_is_better=False),
        "training_log_likelihood": Metric("log-likelihood of the target's training rows", tested=False),
        "source_auc": Metric("how well relevant sources are ranked first", tested=False),
        "row_auc": Metric("how well relevant rows are ranked first", tested=False),
        "false_relevance": Metric(
            "relevance given to irrelevant sources", tested=False, higher_is_better=False
        ),
    },
    "labelling": {
        "np_f1": Metric("noun-phrase chunking F1 (%)"),
        "pos_accuracy": Metric("part-of-speech accuracy (%)"),
        "joint_accuracy": Metric("tokens with every label right (%)"),
    },
}


def headline(scoring: str) -> str:
    return next(iter(METRICS[scoring]))
