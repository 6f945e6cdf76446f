"""Each of the paper's claims, on planted tables in which it is true and in which it is false."""

import numpy as np
import pandas as pd
import pytest

from reltask.study.analysis.claims import paper
from reltask.study.analysis.claims.replicates import IndexedTable
from reltask.study.jobs.files import PAPER_DOMAINS

CLAIMS = {claim.name: (name, claim) for name, claims in paper.CLAIMS.items() for claim in claims}
BOUND, GOOD, POOR = -0.15, -0.18, -0.6
FALLING = np.linspace(GOOD, -0.4, 10)
NOISE = 0.015


def method(mean, spread=NOISE, drop=0.0, **diagnoses):
    """`drop` is from the training to the test score."""
    return {"mean": mean, "spread": spread, "drop": drop, "diagnoses": diagnoses}


def except_in(domain, value, elsewhere):
    return np.where(np.array(PAPER_DOMAINS) == domain, value, elsewhere)


def rsm_that_credits(**changes):
    """The plain share is no guide in the true world, as in a real run."""
    effective = {
        "effective_source_auc": 0.97,
        "effective_false_relevance": 0.1,
        "effective_true_relevance": 0.9,
    }
    plain = {"source_auc": 0.7, "false_relevance": 0.1, "true_relevance": 0.3}
    return method(GOOD, **effective | plain | changes)


ON_REUTERS = np.concatenate([np.linspace(-0.45, -0.25, 8), [GOOD - 0.005] * 2])
WILD = method(POOR, spread=0.2, drop=0.5)
AS_THE_PAPER_SAYS = {
    "exp1": {
        "rsm": method(GOOD),
        "tcm": method(FALLING),
        "tcm_plain": method(FALLING - 0.1),
        "single_task": WILD,
        "all_together": method(-0.45),
    },
    "exp1_ample": {"rsm": method(GOOD), "tcm": method(FALLING)},
    "exp2": {"rsm": method(FALLING), "tcm": method(GOOD), "single_task": WILD, "all_together": method(-0.5)},
    "exp2_ample": {"rsm": rsm_that_credits()},
    "exp3": {
        "rsm": method(GOOD),
        "tcm": method(ON_REUTERS),
        "single_task": WILD,
        "all_together": method(ON_REUTERS),
    },
}
# A claim, and a method of its experiment that makes it false.
FALSE = [
    ("exp1_rsm_near_bound", "rsm", method(-0.3)),
    ("exp1_rsm_near_bound", "rsm", method(except_in("d10", -0.4, GOOD))),
    ("exp1_tcm_worsens", "tcm", method(FALLING[::-1])),
    ("exp1_tcm_worsens", "tcm", method(-0.3, spread=0.005)),
    ("exp1_rsm_beats_tcm", "tcm", method(except_in("d10", -0.1, POOR))),
    ("exp1_naive_methods_poor", "all_together", method(BOUND)),
    ("exp1_naive_methods_poor", "single_task", method(except_in("d04", 0.0, POOR))),
    ("exp1_single_task_varies", "single_task", method(POOR, spread=0.001, drop=0.5)),
    ("exp1_single_task_overfits", "single_task", method(POOR, spread=0.2, drop=0.0)),
    ("footnote1_rsm_beats_plain_clustering", "tcm_plain", method(BOUND)),
    # TCM stays below RSM here, but the data help it.
    ("footnote4_more_data_does_not_help_tcm", "tcm", method(np.linspace(GOOD, -0.25, 10))),
    ("exp2_tcm_near_bound", "tcm", method(except_in("d05", -0.3, GOOD))),
    ("exp2_rsm_starts_equal", "rsm", method(FALLING - 0.08)),
    ("exp2_rsm_worsens", "rsm", method(FALLING[::-1])),
    ("exp2_rsm_worsens", "rsm", method(GOOD, spread=0.005)),
    ("exp2_rsm_beats_naive_methods", "rsm", method(-0.55)),
    ("exp2_rsm_beats_naive_methods", "rsm", method(except_in("d10", -0.7, GOOD))),
    ("exp2_naive_methods_poor", "all_together", method(BOUND)),
    ("exp2_ample_rsm_near_bound", "rsm", method(FALLING)),
    (
        "exp2_ample_rsm_finds_relevant_tasks",
        "rsm",
        rsm_that_credits(effective_source_auc=0.7, source_auc=0.97),
    ),
    ("exp2_ample_rsm_explains_away", "rsm", rsm_that_credits(effective_false_relevance=0.7)),
    # It models every source with its own regression, the relevant ones too.
    ("exp2_ample_rsm_explains_away", "rsm", rsm_that_credits(effective_true_relevance=0.1)),
    ("exp3_rsm_best", "tcm", method(BOUND)),
    ("exp3_single_task_overfits", "single_task", method(POOR, spread=0.2, drop=0.05)),
    ("exp3_single_task_varies", "single_task", method(POOR, spread=0.001, drop=0.5)),
    ("exp3_tcm_equals_all_together", "tcm", method(ON_REUTERS - 0.06)),
    # They are equal on average, and in no domain.
    ("exp3_tcm_equals_all_together", "tcm", method(ON_REUTERS + np.repeat([0.1, -0.1], 5))),
    ("exp3_methods_converge", "rsm", method(GOOD + 0.07)),
]
NOT_ABOUT_THE_MEANS = ("overfits", "finds_relevant_tasks", "explains_away")


def planted(methods, replicates, rng):
    parts = []
    for name, truth in (methods | {"bound": method(BOUND, spread=0.002)}).items():
        noise = rng.standard_normal((3, 10 * replicates))
        score = np.repeat(np.broadcast_to(truth["mean"], 10), replicates) + truth["spread"] * noise[0]
        columns = {
            "log_likelihood": score,
            "training_log_likelihood": score + truth["drop"] + NOISE * noise[1],
        }
        columns |= {metric: mean + NOISE * noise[2] for metric, mean in truth["diagnoses"].items()}
        parts.append(
            pd.DataFrame({"method": name, "domain": np.repeat(PAPER_DOMAINS, replicates), **columns})
        )
    return IndexedTable.of(pd.concat(parts, ignore_index=True))


def judged(name, replicates, seed, **changes):
    experiment, claim = CLAIMS[name]
    rng = np.random.default_rng(seed)
    tables = {"exp1": planted(AS_THE_PAPER_SAYS["exp1"], replicates, rng)} if "footnote4" in name else {}
    tables[experiment] = planted(AS_THE_PAPER_SAYS[experiment] | changes, replicates, rng)
    return claim.judge(tables, experiment, {})


def test_every_claim_has_a_false_world():
    assert {name for name, *_ in FALSE} == CLAIMS.keys() and len(CLAIMS) == 21


@pytest.mark.parametrize("name", CLAIMS)
def test_a_true_claim_is_reproduced(name):
    judgements = [judged(name, 40, seed) for seed in range(5)]
    assert {judgement.verdict for judgement in judgements} == {"reproduced"}
    assert "not reproduced" not in [judged(name, 10, seed).verdict for seed in range(5)]
    if name.endswith(NOT_ABOUT_THE_MEANS):
        assert judgements[0].as_plotted is None
    elif name != "exp3_rsm_best":  # whose lead at the right end is too small to show in every draw
        assert all(judgement.as_plotted for judgement in judgements)


@pytest.mark.parametrize(("name", "changed", "truth"), FALSE)
def test_a_false_claim_is_not(name, changed, truth):
    judgements = [judged(name, 40, seed, **{changed: truth}) for seed in range(5)]
    assert {judgement.verdict for judgement in judgements} == {"not reproduced"}
    assert not any(judgement.as_plotted for judgement in judgements)
    assert "reproduced" not in [judged(name, 10, seed, **{changed: truth}).verdict for seed in range(5)]


def test_remaining_better_does_not_take_twenty_separate_wins():
    judgement = judged(
        "exp2_rsm_beats_naive_methods", 40, 0, rsm=method(np.linspace(GOOD, -0.5, 10), spread=0.1)
    )
    assert judgement.verdict == "reproduced"
    assert "inconclusive" in [part.verdict for part in judgement.findings if part.role == "must not fail"]


def test_one_diverged_fit_spoils_the_plot_and_not_the_verdict():
    table = planted(AS_THE_PAPER_SAYS["exp2"], 40, np.random.default_rng(0))
    scores = table.columns["log_likelihood"] = table.columns["log_likelihood"].copy()
    scores[table.rows["rsm", "d05"][0]] = -np.inf
    judgement = CLAIMS["exp2_rsm_beats_naive_methods"][1].judge({"exp2": table}, "exp2", {})
    assert (judgement.verdict, judgement.as_plotted) == ("reproduced", False)
    assert "The plotted means go against it at d05." in judgement.evidence


def test_the_undetermined_share_is_shown_and_decides_nothing():
    judgement = judged("exp2_ample_rsm_finds_relevant_tasks", 40, 0)
    assert [(part.role, part.verdict) for part in judgement.findings] == [
        ("must hold", "reproduced"),
        ("beside", "not reproduced"),
    ]
    assert "mean source_auc 0.70" in judgement.evidence
