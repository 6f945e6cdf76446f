"""What Altun (2008) and Sutton, McCallum and Rohanimanesh (2007) claim for joint labelling: experiment 4."""

from reltask.study.analysis.claims.checks import Better
from reltask.study.analysis.claims.claim import Claim
from reltask.study.analysis.claims.scopes import At, Each, Scope

_EACH = Each(["n223", "n447"])
_POOLED = At(_EACH.domains)
_NEGLIGIBLE = 0.3  # points of F1 or accuracy


def _claim(name: str, statement: str, a: str, b: str, scope: Scope = _EACH, metric: str = "np_f1") -> Claim:
    return Claim(f"exp4_{name}", statement, [Better([(a, b)], scope, _NEGLIGIBLE)], metric=metric)


CLAIMS = [
    _claim("pos_helps", "Predicted part-of-speech tags help the chunker.", "cascade", "chunker_only"),
    _claim(
        "factorial_beats_weak_cascade",
        "The factorial CRF chunks better than a pipeline that passes on the current tag (Sutton et al.).",
        "factorial",
        "cascade_weak",
    ),
    _claim(
        "factorial_beats_cascade",
        "The factorial CRF's gain holds against a pipeline that passes on a window of tags.",
        "factorial",
        "cascade",
    ),
    _claim(
        "joint_beats_cascade", "Learning the tasks jointly beats the pipeline (Altun).", "joint", "cascade"
    ),
    _claim(
        "joint_beats_same_loss",
        "The joint model also beats the pipeline that is trained with the same loss.",
        "joint",
        "cascade_margin",
    ),
    _claim(
        "less_error_propagation",
        "Errors propagate less: the joint model gets both labels of more tokens right (Altun).",
        "joint",
        "cascade_margin",
        metric="joint_accuracy",
    ),
    _claim(
        "chunks_help_tagging",
        "Learning flows back: the joint model tags better than the pipeline's tagger (Altun).",
        "joint",
        "cascade_margin",
        _POOLED,
        "pos_accuracy",
    ),
    _claim(
        "smoothness_helps",
        "Keeping the tasks' predictors smooth together helps (Altun; the penalty is our design).",
        "joint",
        "joint_unsmoothed",
        _POOLED,
    ),
]
