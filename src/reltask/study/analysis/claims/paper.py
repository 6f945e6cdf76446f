"""The empirical claims of Kaski and Peltonen (2007): section 4, its captions, and footnotes 1 and 4."""

from collections.abc import Iterable
from itertools import combinations

from reltask.study.analysis.claims.checks import (
    EQUAL_WITHIN,
    NEAR_WITHIN,
    Better,
    Equal,
    MeanWithin,
    NearBound,
    NoBetterThanIn,
    Overfits,
    VariesMore,
    Worsens,
)
from reltask.study.analysis.claims.claim import Claim
from reltask.study.analysis.claims.scopes import At, Each, Throughout
from reltask.study.jobs.files import PAPER_DOMAINS

_WITH_PRIOR = {name: f"{name}_map" for name in ("rsm", "tcm", "tcm_plain", "single_task", "all_together")}
VARIANTS = {"": {}, "_with_prior": _WITH_PRIOR}  # by the suffix of their columns

_EACH, _THROUGHOUT = Each(PAPER_DOMAINS), Throughout(PAPER_DOMAINS)
_LEFT, _RIGHT = At(["d01"]), At(["d10"])
_MULTI_TASK = ["rsm", "tcm", "all_together"]
_RSM_OVER_NAIVE = [("rsm", "single_task"), ("rsm", "all_together")]

CLAIMS = {
    "exp1": [
        Claim(
            "exp1_rsm_near_bound",
            "RSM maintains high performance, close to the upper limit.",
            [NearBound("rsm", _THROUGHOUT)],
        ),
        Claim(
            "exp1_tcm_worsens",
            "TCM worsens as the tasks become less clustered.",
            [Worsens("tcm", PAPER_DOMAINS)],
        ),
        Claim(
            "exp1_rsm_beats_tcm",
            "At the right end, RSM is significantly better than TCM.",
            [Better([("rsm", "tcm")], _RIGHT)],
        ),
        Claim(
            "exp1_naive_methods_poor",
            "The naive methods, single-task and all together, perform poorly.",
            [Better(_RSM_OVER_NAIVE, _THROUGHOUT)],
        ),
        Claim(
            "exp1_single_task_varies",
            "Single-task learning has a large variance.",
            [VariesMore("single_task", _MULTI_TASK, _THROUGHOUT)],
        ),
        Claim(
            "exp1_single_task_overfits",
            "Single-task learning overfits the target's few rows.",
            [Overfits("single_task", _THROUGHOUT, by=EQUAL_WITHIN)],
        ),
        Claim(
            "footnote1_rsm_beats_plain_clustering",
            "RSM outperforms clustering with one regression per cluster (footnote 1).",
            [Better([("rsm", "tcm_plain")], _THROUGHOUT)],
        ),
    ],
    "exp1_ample": [
        Claim(
            "footnote4_more_data_does_not_help_tcm",
            "As much data in the target as in a source does not help TCM (footnote 4).",
            [NoBetterThanIn("tcm", "exp1", _THROUGHOUT)],
            beside=[Better([("rsm", "tcm")], _RIGHT)],
        ),
    ],
    "exp2": [
        Claim(
            "exp2_tcm_near_bound",
            "TCM performs well in every domain, since the tasks always come from clusters.",
            [NearBound("tcm", _EACH)],
        ),
        Claim("exp2_rsm_starts_equal", "RSM starts as good as TCM.", [Equal([("rsm", "tcm")], _LEFT)]),
        Claim("exp2_rsm_worsens", "RSM worsens as its assumptions fail.", [Worsens("rsm", PAPER_DOMAINS)]),
        Claim(
            "exp2_rsm_beats_naive_methods",
            "RSM remains better than the naive methods.",
            [Better(_RSM_OVER_NAIVE, _THROUGHOUT)],
        ),
        Claim(
            "exp2_naive_methods_poor",
            "The naive methods behave as in experiment 1: worse than the method whose assumptions hold.",
            [Better([("tcm", "single_task"), ("tcm", "all_together")], _THROUGHOUT)],
        ),
    ],
    "exp2_ample": [
        Claim(
            "exp2_ample_rsm_near_bound",
            "With as much data in the target as in a source, RSM performs well in every domain.",
            [NearBound("rsm", _EACH)],
        ),
        # Both are tested at the right end, where the other clusters share nothing with the target.
        Claim(
            "exp2_ample_rsm_finds_relevant_tasks",
            "RSM locates the relevant tasks, those of the target's cluster.",
            [MeanWithin("rsm", "effective_source_auc", _RIGHT, low=0.9)],
            beside=[MeanWithin("rsm", "source_auc", _RIGHT, low=0.9)],
            metric="effective_source_auc",
        ),
        Claim(
            "exp2_ample_rsm_explains_away",
            "RSM models the other tasks mostly with their task-specific models, and not the relevant ones.",
            [
                MeanWithin("rsm", "effective_false_relevance", _RIGHT, high=0.5),
                MeanWithin("rsm", "effective_true_relevance", _RIGHT, low=0.5),
            ],
            beside=[
                MeanWithin("rsm", "false_relevance", _RIGHT, high=0.5),
                MeanWithin("rsm", "true_relevance", _RIGHT, low=0.5),
            ],
            metric="effective_false_relevance",
        ),
    ],
    "exp3": [
        Claim(
            "exp3_rsm_best",
            "On Reuters, RSM performs best.",
            [Better([("rsm", "tcm"), *_RSM_OVER_NAIVE], _THROUGHOUT)],
        ),
        Claim(
            "exp3_single_task_overfits",
            "Single-task learning overfits badly.",
            [Overfits("single_task", _THROUGHOUT, by=NEAR_WITHIN)],
        ),
        Claim(
            "exp3_single_task_varies",
            "The performance of single-task learning varies highly.",
            [VariesMore("single_task", _MULTI_TASK, _THROUGHOUT)],
        ),
        Claim(
            "exp3_tcm_equals_all_together",
            "TCM and all together perform about equally.",
            [Equal([("tcm", "all_together")], _THROUGHOUT)],
        ),
        Claim(
            "exp3_methods_converge",
            "Where nearly all data are relevant, RSM, TCM and all together converge.",
            [Equal(list(combinations(_MULTI_TASK, 2)), At(["d09", "d10"]))],
        ),
    ],
}


def claims_for(experiments: Iterable[str]) -> dict[str, list[Claim]]:
    """All of them, unless a study has none of the paper's experiments."""
    return CLAIMS if CLAIMS.keys() & experiments else {}
