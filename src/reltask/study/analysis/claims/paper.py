"""The empirical claims of Kaski and Peltonen (2007): section 4, its captions, and footnotes 1 and 4."""

from itertools import combinations

from reltask.study.analysis.claims import checks
from reltask.study.analysis.claims.claim import Claim
from reltask.study.jobs.files import PAPER_DOMAINS

_WITH_PRIOR = {name: f"{name}_map" for name in ("rsm", "tcm", "tcm_plain", "single_task", "all_together")}
VARIANTS = {"": {}, "_with_prior": _WITH_PRIOR}  # by the suffix of their columns

_EACH = checks.Where(PAPER_DOMAINS)
_POOLED = checks.Where(PAPER_DOMAINS, pooled=True)
_LEFT, _RIGHT = checks.Where(["d01"]), checks.Where(["d10"])
_MULTI_TASK = ["rsm", "tcm", "all_together"]
_RSM_OVER_NAIVE = [("rsm", "single_task"), ("rsm", "all_together")]

CLAIMS = {
    "exp1": [
        Claim(
            "exp1_rsm_near_bound",
            "RSM stays close to the upper limit in every domain.",
            checks.NearBound("rsm", _EACH),
        ),
        Claim(
            "exp1_tcm_worsens",
            "TCM worsens as the tasks become less clustered.",
            checks.Worsens("tcm", _EACH),
        ),
        Claim(
            "exp1_rsm_beats_tcm",
            "At the right end, RSM is significantly better than TCM.",
            checks.Better([("rsm", "tcm")], _RIGHT),
        ),
        Claim(
            "exp1_naive_methods_poor",
            "The naive methods, single-task and all together, perform poorly.",
            checks.Better(_RSM_OVER_NAIVE, _POOLED),
        ),
        Claim(
            "exp1_single_task_varies",
            "Single-task learning has a large variance.",
            checks.Exceeds(checks.SCATTER, "single_task", _MULTI_TASK, _POOLED),
        ),
        Claim(
            "exp1_single_task_overfits",
            "Single-task learning overfits the target's few rows.",
            checks.Exceeds(checks.OVERFIT, "single_task", _MULTI_TASK, _POOLED),
        ),
        Claim(
            "footnote1_rsm_beats_plain_clustering",
            "RSM outperforms clustering with one regression per cluster (footnote 1).",
            checks.Better([("rsm", "tcm_plain")], _POOLED),
        ),
    ],
    "exp1_ample": [
        Claim(
            "footnote4_more_data_does_not_help_tcm",
            "With as much data in the target as in a source, TCM still stays below RSM (footnote 4).",
            checks.Better([("rsm", "tcm")], _RIGHT),
        ),
    ],
    "exp2": [
        Claim(
            "exp2_tcm_near_bound",
            "TCM performs well in every domain, since the tasks always come from clusters.",
            checks.NearBound("tcm", _EACH),
        ),
        Claim("exp2_rsm_starts_equal", "RSM starts as good as TCM.", checks.Equal([("rsm", "tcm")], _LEFT)),
        Claim("exp2_rsm_worsens", "RSM worsens as its assumptions fail.", checks.Worsens("rsm", _EACH)),
        Claim(
            "exp2_rsm_beats_naive_methods",
            "RSM remains better than the naive methods.",
            checks.Better(_RSM_OVER_NAIVE, _EACH),
        ),
        Claim(
            "exp2_naive_methods_poor",
            "The naive methods behave as in experiment 1: worse than the method whose assumptions hold.",
            checks.Better([("tcm", "single_task"), ("tcm", "all_together")], _POOLED),
        ),
    ],
    "exp2_ample": [
        Claim(
            "exp2_ample_rsm_near_bound",
            "With as much data in the target as in a source, RSM performs well in every domain.",
            checks.NearBound("rsm", _EACH),
        ),
        Claim(
            "exp2_ample_rsm_finds_relevant_tasks",
            "RSM locates the relevant tasks, those of the target's cluster.",
            checks.MeanWithin("rsm", _RIGHT, low=0.9),
            metric="source_auc",
        ),
        Claim(
            "exp2_ample_rsm_explains_away",
            "RSM models the other tasks mostly with their task-specific models.",
            checks.MeanWithin("rsm", _RIGHT, high=0.5),
            metric="false_relevance",
        ),
    ],
    "exp3": [
        Claim(
            "exp3_rsm_best",
            "On Reuters, RSM performs best.",
            checks.Better([("rsm", "tcm"), *_RSM_OVER_NAIVE], _POOLED),
        ),
        Claim(
            "exp3_single_task_overfits",
            "Single-task learning overfits badly.",
            checks.Exceeds(checks.OVERFIT, "single_task", _MULTI_TASK, _POOLED),
        ),
        Claim(
            "exp3_single_task_varies",
            "The performance of single-task learning varies highly.",
            checks.Exceeds(checks.SCATTER, "single_task", _MULTI_TASK, _POOLED),
        ),
        Claim(
            "exp3_tcm_equals_all_together",
            "TCM and all together perform about equally.",
            checks.Equal([("tcm", "all_together")], _POOLED),
        ),
        Claim(
            "exp3_methods_converge",
            "Where nearly all data are relevant, RSM, TCM and all together converge.",
            checks.Equal(list(combinations(_MULTI_TASK, 2)), checks.Where(["d09", "d10"], pooled=True)),
        ),
    ],
}
