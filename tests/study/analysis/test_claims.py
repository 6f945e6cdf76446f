"""Each kind of test can give each verdict."""

import numpy as np
import pandas as pd
import pytest

from reltask.study.analysis.claims import paper
from reltask.study.analysis.claims.checks import (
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
from reltask.study.analysis.claims.replicates import IndexedTable
from reltask.study.analysis.claims.robustness import shares
from reltask.study.analysis.claims.scopes import At, Each, Throughout
from reltask.study.analysis.claims.table import write_claims
from reltask.support.csv_files import write_csv

DOMAINS = [f"d{number:02}" for number in range(1, 11)]
EACH, POOLED, THROUGHOUT = Each(DOMAINS), At(DOMAINS), Throughout(DOMAINS)


def scores(count=40, **methods):
    """Each method is (its mean in each domain or in all, its spread). Training scores are zero."""
    rng = np.random.default_rng(0)
    rows = [
        (domain, replicate, method, mean + spread * rng.standard_normal(), 0.0)
        for method, (means, spread) in methods.items()
        for domain, mean in zip(DOMAINS, np.broadcast_to(means, 10), strict=True)
        for replicate in range(count)
    ]
    return pd.DataFrame(
        rows, columns=["domain", "replicate", "method", "log_likelihood", "training_log_likelihood"]
    )


TABLE = scores(
    bound=(-0.2, 0),
    good=(-0.25, 0.01),
    twin=(-0.25, 0.01),
    poor=(-0.5, 0.05),
    wild=(-0.25, 2),
    falling=(np.linspace(-0.2, -1, 10), 0.01),
    rising=(np.linspace(-1, -0.2, 10), 0.01),
)
CASES = [
    (Better([("good", "poor")], EACH), "reproduced"),
    (Better([("poor", "good")], POOLED), "not reproduced"),
    (Better([("falling", "poor")], EACH), "not reproduced"),
    (Better([("good", "twin")], POOLED), "not reproduced"),
    (Better([("good", "poor"), ("good", "wild")], POOLED), "inconclusive"),
    (Better([("good", "absent")], POOLED), "not run"),
    (Better([("good", "poor")], At(["d11"])), "not run"),
    (Equal([("good", "twin")], EACH), "reproduced"),
    (Equal([("good", "bound")], POOLED), "not reproduced"),
    (Equal([("good", "wild")], POOLED), "inconclusive"),
    (NearBound("good", EACH), "reproduced"),
    (NearBound("falling", EACH), "not reproduced"),
    (NearBound("wild", At(["d01"])), "inconclusive"),
    (Worsens("falling", DOMAINS), "reproduced"),
    (Worsens("rising", DOMAINS), "not reproduced"),
    (Worsens("good", DOMAINS), "not reproduced"),
    (Worsens("wild", DOMAINS), "inconclusive"),
    (MeanWithin("good", "log_likelihood", POOLED, low=-0.3), "reproduced"),
    (MeanWithin("good", "log_likelihood", POOLED, high=-0.3), "not reproduced"),
    (VariesMore("wild", ["good", "poor"], POOLED), "reproduced"),
    (VariesMore("poor", ["good", "wild"], POOLED), "not reproduced"),
    (Overfits("poor", POOLED, by=0.3), "reproduced"),
    (Overfits("good", POOLED, by=0.3), "not reproduced"),
    (NoBetterThanIn("good", "same", THROUGHOUT), "reproduced"),
    (NoBetterThanIn("wild", "same", THROUGHOUT), "inconclusive"),
    (NoBetterThanIn("good", "absent", THROUGHOUT), "not run"),
]


def judged(check, table):
    tables = dict.fromkeys(["own", "same"], IndexedTable.of(table))
    return Claim("name", "statement", [check]).judge(tables, "own", {})


@pytest.mark.parametrize(("check", "verdict"), CASES)
def test_verdict(check, verdict):
    assert judged(check, TABLE).verdict == verdict


def drawn(rng, count, **means):
    """Each method has one mean in all domains, and a deviation of 0.05. Training scores are zero."""
    values = np.repeat(list(means.values()), 10 * count) + 0.05 * rng.standard_normal(len(means) * 10 * count)
    places = np.arange(len(values)).reshape(len(means), 10, count)
    rows = {(name, domain): places[m, d] for m, name in enumerate(means) for d, domain in enumerate(DOMAINS)}
    return IndexedTable(rows, {"log_likelihood": values, "training_log_likelihood": np.zeros(len(values))})


@pytest.mark.parametrize("count", [10, 40])
@pytest.mark.parametrize(
    ("check", "a", "b", "can_fail"),
    [
        (Better([("a", "b")], THROUGHOUT), -0.3, -0.3, False),  # it rightly fails, as the two are equal
        (Equal([("a", "b")], THROUGHOUT), -0.3, -0.33, True),
        (NearBound("a", THROUGHOUT), -0.28, 0, True),
        (NearBound("a", EACH), -0.28, 0, True),
        (NoBetterThanIn("a", "other", THROUGHOUT), -0.3, -0.33, True),
        (Worsens("a", DOMAINS), -0.3, 0, False),
        (VariesMore("a", ["b"], THROUGHOUT), -0.3, -0.3, True),
        (Overfits("a", THROUGHOUT, by=0.03), -0.03, 0, True),
        (MeanWithin("a", "log_likelihood", At(["d10"]), low=-0.3), -0.3, 0, True),
    ],
)
def test_on_the_border_between_true_and_false_either_verdict_is_rare(check, a, b, can_fail, count):
    """Each is given at most one time in twenty. Over 200 tables, that allows 17 with a chance of 99%."""
    rng, claim = np.random.default_rng(0), Claim("name", "statement", [check])
    verdicts = []
    for _ in range(200):
        tables = {"own": drawn(rng, count, a=a, b=b, bound=-0.2), "other": drawn(rng, count, a=b, bound=-0.2)}
        verdicts.append(claim.judge(tables, "own", {}).verdict)
    assert verdicts.count("reproduced") <= 17
    assert verdicts.count("not reproduced") <= 17 or not can_fail


def test_five_replicates_are_too_few_to_tell():
    table = scores(5, a=(-0.2, 0.001), b=(-0.21, 0.001))
    verdict, evidence, *_ = judged(Better([("a", "b")], At(["d01"])), table)
    assert verdict == "inconclusive" and "too few to tell" in evidence


def claims_of(folder, table, experiments=("exp1",)):
    write_csv(table, folder / "exp1/replicates.csv")
    write_claims(folder, experiments, folder / "claims.csv")
    return pd.read_csv(folder / "claims.csv", index_col="claim")


def test_the_table_lists_every_claim_with_and_without_a_prior(tmp_path):
    table = scores(
        rsm=(-0.2, 0.05), tcm=(-0.4, 0.05), rsm_map=(-0.4, 0.05), tcm_map=(-0.2, 0.05), extra=(0, 1)
    )
    claims = claims_of(tmp_path, table)
    assert len(claims) == sum(map(len, paper.CLAIMS.values())) == 21 and claims.index.is_unique
    assert claims.loc["exp1_rsm_beats_tcm", ["verdict", "verdict_with_prior"]].tolist() == [
        "reproduced",
        "not reproduced",
    ]
    assert claims.equals(claims_of(tmp_path, table[table["method"] != "extra"]))
    assert claims.query("experiment != 'exp1'")["verdict"].tolist() == ["not run"] * 14
    assert claims_of(tmp_path, table, experiments=["mine"]).empty


def test_each_comparison_is_listed_with_the_p_value_of_the_evidence(tmp_path):
    table = scores(rsm=(-0.2, 0.3), single_task=(-0.25, 0.3), all_together=(-0.3, 0.3))
    evidence = claims_of(tmp_path, table).loc["exp1_naive_methods_poor", "evidence"]
    comparisons = pd.read_csv(tmp_path / "comparisons.csv").query("claim == 'exp1_naive_methods_poor'")
    comparisons = comparisons.query("role == 'must hold'")
    assert comparisons["method_b"].tolist() == ["single_task", "all_together"]
    assert all(f"p = {p:.2g}" in evidence for p in comparisons["p_holm"])


def test_shares_and_the_range_that_decides():
    rng = np.random.default_rng(0)
    settings = pd.DataFrame({"noise": rng.random(40), "rows": rng.permutation(40), "fixed": 1})
    verdicts = pd.cut(
        settings["rows"], [-1, 9, 23, 40], labels=["not reproduced", "inconclusive", "reproduced"]
    )
    found = shares(verdicts.astype(str), settings)
    assert [found[key] for key in ("settings", "reproduced", "inconclusive", "not_reproduced")] == [
        40,
        0.4,
        0.35,
        0.25,
    ]
    assert [found[key] for key in ("decided_by", "split", "reproduced_below", "reproduced_above")] == [
        "rows",
        19,
        0,
        0.8,
    ]
    assert found["correlation"] > 0.9 and found["p_holm"] < 1e-9
    assert shares(pd.Series(["reproduced"] * 40), settings)["decided_by"] == ""
    assert shares(pd.Series(["not run"] * 40), settings)["settings"] == 0


@pytest.mark.parametrize("count", [1, 2])
def test_too_few_replicates_fail_no_claim_that_is_true(count):
    table = scores(count, steady=(-0.25, 0.01), wild=(-0.25, 2), sure=(0.5, 0))
    checks = [
        VariesMore("wild", ["steady"], At(DOMAINS[:2])),
        MeanWithin("sure", "log_likelihood", At(["d01"]), low=0.9),
    ]
    for check in checks:
        assert judged(check, table).verdict == "inconclusive"
