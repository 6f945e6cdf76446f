"""The empirical claims of Kaski and Peltonen (2007): section 4, its captions, and footnotes 1 and 4."""

from reltask.study.analysis.claims.checks import (
    OVERFIT,
    SCATTER,
    Better,
    Equal,
    Exceeds,
    MeanWithin,
    NearBound,
    Where,
    Worsens,
)
from reltask.study.analysis.claims.claim import Claim
from reltask.study.jobs.files import PAPER_DOMAINS

WITH_PRIOR = {name: f"{name}_map" for name in ("rsm", "tcm", "tcm_plain", "single_task", "all_together")}

_EACH = Where(PAPER_DOMAINS)
_POOLED = Where(PAPER_DOMAINS, pooled=True)
_LEFT, _RIGHT = Where(["d01"]), Where(["d10"])
_MULTI_TASK = ["rsm", "tcm", "all_together"]
_RSM_OVER_NAIVE = [("rsm", "single_task"), ("rsm", "all_together")]

CLAIMS = [
    Claim(
        "exp1_rsm_near_bound",
        "RSM stays close to the upper limit in every domain.",
        "exp1",
        NearBound("rsm", _EACH),
    ),
    Claim(
        "exp1_tcm_worsens",
        "TCM worsens as the tasks become less clustered.",
        "exp1",
        Worsens("tcm", PAPER_DOMAINS),
    ),
    Claim(
        "exp1_rsm_beats_tcm",
        "At the right end, RSM is significantly better than TCM.",
        "exp1",
        Better([("rsm", "tcm")], _RIGHT),
    ),
    Claim(
        "exp1_naive_methods_poor",
        "The naive methods, single-task and all together, perform poorly.",
        "exp1",
        Better(_RSM_OVER_NAIVE, _POOLED),
    ),
    Claim(
        "exp1_single_task_varies",
        "Single-task learning has a large variance.",
        "exp1",
        Exceeds(SCATTER, "single_task", _MULTI_TASK, PAPER_DOMAINS),
    ),
    Claim(
        "exp1_single_task_overfits",
        "Single-task learning overfits the target's few rows.",
        "exp1",
        Exceeds(OVERFIT, "single_task", _MULTI_TASK, PAPER_DOMAINS),
    ),
    Claim(
        "footnote1_rsm_beats_plain_clustering",
        "RSM outperforms clustering with one regression per cluster (footnote 1).",
        "exp1",
        Better([("rsm", "tcm_plain")], _POOLED),
    ),
    Claim(
        "footnote4_more_data_does_not_help_tcm",
        "With as much data in the target as in a source, TCM still stays below RSM (footnote 4).",
        "exp1_ample",
        Better([("rsm", "tcm")], _RIGHT),
    ),
    Claim(
        "exp2_tcm_near_bound",
        "TCM performs well in every domain, since the tasks always come from clusters.",
        "exp2",
        NearBound("tcm", _EACH),
    ),
    Claim(
        "exp2_rsm_starts_equal",
        "RSM starts as good as TCM.",
        "exp2",
        Equal([("rsm", "tcm")], _LEFT),
    ),
    Claim(
        "exp2_rsm_worsens",
        "RSM worsens as its assumptions fail.",
        "exp2",
        Worsens("rsm", PAPER_DOMAINS),
    ),
    Claim(
        "exp2_rsm_beats_naive_methods",
        "RSM remains better than the naive methods.",
        "exp2",
        Better(_RSM_OVER_NAIVE, _EACH),
    ),
    Claim(
        "exp2_naive_methods_poor",
        "The naive methods behave as in experiment 1: worse than the method whose assumptions hold.",
        "exp2",
        Better([("tcm", "single_task"), ("tcm", "all_together")], _POOLED),
    ),
    Claim(
        "exp2_ample_rsm_near_bound",
        "With as much data in the target as in a source, RSM performs well in every domain.",
        "exp2_ample",
        NearBound("rsm", _EACH),
    ),
    Claim(
        "exp2_ample_rsm_finds_relevant_tasks",
        "RSM locates the relevant tasks, those of the target's cluster.",
        "exp2_ample",
        MeanWithin("rsm", _RIGHT, low=0.9),
        metric="source_auc",
    ),
    Claim(
        "exp2_ample_rsm_explains_away",
        "RSM models the other tasks mostly with their task-specific models.",
        "exp2_ample",
        MeanWithin("rsm", _RIGHT, high=0.5),
        metric="false_relevance",
    ),
    Claim(
        "exp3_rsm_best",
        "On Reuters, RSM performs best.",
        "exp3",
        Better([("rsm", "tcm"), *_RSM_OVER_NAIVE], _POOLED),
    ),
    Claim(
        "exp3_single_task_overfits",
        "Single-task learning overfits badly.",
        "exp3",
        Exceeds(OVERFIT, "single_task", _MULTI_TASK, PAPER_DOMAINS),
    ),
    Claim(
        "exp3_single_task_varies",
        "The performance of single-task learning varies highly.",
        "exp3",
        Exceeds(SCATTER, "single_task", _MULTI_TASK, PAPER_DOMAINS),
    ),
    Claim(
        "exp3_tcm_equals_all_together",
        "TCM and all together perform about equally.",
        "exp3",
        Equal([("tcm", "all_together")], _POOLED),
    ),
    Claim(
        "exp3_methods_converge",
        "Where nearly all data are relevant, RSM, TCM and all together converge.",
        "exp3",
        Equal(
            [("rsm", "tcm"), ("rsm", "all_together"), ("tcm", "all_together")],
            Where(["d09", "d10"], pooled=True),
        ),
    ),
]
