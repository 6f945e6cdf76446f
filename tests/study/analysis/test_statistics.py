import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reltask.study.analysis import statistics, tables
from reltask.study.fitting.metrics import METRICS

CLASSIFICATION = METRICS["classification"]


def replicates(**scores):
    rows = [
        ("d", r, method, value, -value) for method, values in scores.items() for r, value in enumerate(values)
    ]
    return pd.DataFrame(rows, columns=["domain", "replicate", "method", "log_likelihood", "brier"])


@given(st.lists(st.integers(-6, 6).filter(bool), min_size=2, max_size=9))
def test_signed_rank_matches_counting_every_sign_pattern(differences):
    ranks = stats.rankdata(np.abs(differences))
    seen = np.sign(differences) @ ranks
    patterns = np.array(list(itertools.product([-1, 1], repeat=len(ranks)))) @ ranks
    found = statistics.signed_rank(np.array([*differences, 0], dtype=float))
    assert found == (pytest.approx((np.abs(patterns) >= abs(seen)).mean()), np.sign(seen))


@pytest.mark.parametrize("differences", [np.zeros(40), np.arange(1, 41) * 1e-13])
def test_zeros_and_rounding_noise_are_ties(differences):
    assert statistics.signed_rank(differences) == (1.0, 0)


def test_an_infinite_score_is_kept_counted_and_ranked_last():
    table = replicates(a=[-1.0, -2, -3, -4, -math.inf], b=[-math.inf, -1.5, -3.1, -4.2, -math.inf])
    summary = tables.summary_table(table, CLASSIFICATION).iloc[1]
    assert summary[["mean", "median", "n", "n_infinite"]].tolist() == [-math.inf, -4.2, 5, 2]
    test = tables.wilcoxon_table(table, CLASSIFICATION, [("a", "b")]).iloc[0]
    assert (test["n"], test["p_value"]) == (5, stats.wilcoxon([1e9, -0.5, 0.1, 0.2]).pvalue)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6), st.floats(0.001, 0.999))
def test_holm_rejects_what_the_step_down_procedure_does(p_values, level):
    ordered = sorted(p_values)
    rejected = len(
        list(itertools.takewhile(lambda i: ordered[i] * (len(ordered) - i) <= level, range(len(ordered))))
    )
    adjusted = statistics.holm(np.array(p_values))
    assert sorted(np.array(p_values)[adjusted <= level]) == ordered[:rejected]


def test_mean_interval_matches_scipy():
    values = np.random.default_rng(0).standard_normal(12)
    assert statistics.mean_interval(values)[1:] == pytest.approx(
        tuple(stats.ttest_1samp(values, 0).confidence_interval())
    )


@pytest.mark.parametrize(
    ("count", "ranks"), [(5, (math.nan, math.nan)), (6, (1, 6)), (10, (2, 9)), (40, (14, 27))]
)
def test_median_interval_uses_the_tabulated_order_statistics(count, ranks):
    assert statistics.median_interval(np.arange(count, 0.0, -1))[1:] == pytest.approx(ranks, nan_ok=True)


@pytest.mark.parametrize(
    ("count", "conclusion"), [(1, "too few to tell"), (5, "too few to tell"), (10, "b is better")]
)
def test_a_clean_sweep_needs_enough_replicates(count, conclusion):
    table = replicates(a=np.zeros(count), b=np.arange(1.0, count + 1), bound=np.ones(count))
    tests = tables.wilcoxon_table(table, CLASSIFICATION, [("a", "b")])
    assert tests["method_b"].tolist() == ["b", "b"] and tests["conclusion"].tolist() == [conclusion] * 2
    assert tests["median_difference"].tolist() == [-(count + 1) / 2, (count + 1) / 2]


def test_holms_family_is_one_domain_and_metric():
    table = replicates(a=np.zeros(8), b=np.arange(1.0, 9), c=np.arange(2.0, 10))
    tests = tables.wilcoxon_table(
        pd.concat([table, table.assign(domain="e")]), CLASSIFICATION, [("a", "b"), ("a", "c")]
    )
    assert len(tests) == 8 and (tests["p_holm"] == 2 * tests["p_value"]).all()


def test_regret_is_against_the_best_method_and_not_the_bound():
    regret = tables.regret_table(replicates(a=[-3.0, -1], b=[-1.0, -2], bound=[0.0, 0]), "log_likelihood")
    assert regret[["method", "best", "regret"]].to_numpy().tolist() == [["a", "b", 0.5], ["b", "b", 0.0]]


def test_calibration_pools_the_bins_before_comparing():
    bins = [[[10, 10], [2.0, 8.0], [4, 8]], [[10, 10], [2.0, 8.0], [0, 6]]]
    row = tables.calibration_table(pd.DataFrame({"domain": "d", "method": "a", "calibration": bins})).iloc[0]
    assert (row["calibration_error"], row["mean_probability"], row["positive_rate"]) == (2 / 40, 0.5, 18 / 40)


@pytest.mark.parametrize("count", [1, 8, 13, 14, 40, 50, 51, 400])
@pytest.mark.parametrize("decimals", [1, 9], ids=["ties", "no ties"])
def test_signed_rank_matches_scipy(count, decimals):
    differences = np.random.default_rng(count).normal(0.3, 1, count).round(decimals) + 0.05
    found = statistics.signed_rank(differences)[0]
    assert found == pytest.approx(stats.wilcoxon(differences.round(9)).pvalue, rel=1e-9)


def test_an_interval_stays_within_the_values_that_a_score_can_have():
    table = replicates(a=[-1.0, -1, -1]).assign(auc=[1, 1, 0.8])
    auc = tables.summary_table(table, CLASSIFICATION).set_index("metric").loc["auc"]
    assert (auc["ci_low"], auc["ci_high"]) == (pytest.approx(0.6465, abs=1e-4), 1)


def test_ranking():
    means = {"x": {"a": -1.0, "b": -2.0, "c": -math.inf}, "y": {"a": -4.0, "b": -1.0, "c": -1.0}}
    table = pd.concat(
        replicates(bound=[0.0], **{method: [mean] for method, mean in own.items()}).assign(domain=domain)
        for domain, own in means.items()
    )
    assert tables.ranking_table(tables.regret_table(table, "log_likelihood")).to_numpy().tolist() == [
        ["b", 1.75, 1, 0.5, 1.0, 2],
        ["a", 2.0, 1, 1.5, 3.0, 2],
        ["c", 2.25, 1, math.inf, math.inf, 2],
    ]


@pytest.mark.parametrize(("domains", "replicates_each"), [(6, 3), (10, 40), (40, 5)])
def test_the_overall_test_keeps_its_level_when_methods_only_suit_different_domains(domains, replicates_each):
    rng, found = np.random.default_rng(0), []
    rows = pd.MultiIndex.from_product(
        [range(domains), ["a", "b", "c"], range(replicates_each)], names=["domain", "method", "replicate"]
    )
    for _ in range(300):
        scores = rng.normal(size=3 * domains).repeat(replicates_each) + rng.normal(size=len(rows))
        table = pd.DataFrame({"score": scores}, index=rows).reset_index()
        overall = tables.overall_table(
            table, "score", [("a", "b"), ("a", "c")], {n: n for n in range(domains)}
        )
        found.append(((overall["p_holm"] < 0.05).any(), overall["ci_low"][0] <= 0 <= overall["ci_high"][0]))
    false_alarms, covered = np.mean(found, axis=0)
    assert false_alarms <= 0.07 and 0.92 <= covered <= 0.98


def test_a_bound_that_a_method_beats_is_no_limit():
    table = pd.concat(
        [replicates(a=[-1.0], bound=[-2.0]), replicates(a=[-3.0], bound=[-2.0]).assign(domain="e")]
    )
    assert tables.domains_above_the_bound(table, "log_likelihood") == ["d"]


@pytest.mark.parametrize("sizes", [(2, 5), (10, 40), (400, 240)])
@pytest.mark.parametrize("level", [0.05, 0.005])
def test_welchs_interval_is_scipys(sizes, level):
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal(sizes[0]), 3 * rng.standard_normal(sizes[1])
    theirs = stats.ttest_ind(a, b, equal_var=False).confidence_interval(1 - level)
    assert statistics.welch_interval(a, b, level)[1:] == pytest.approx(theirs)


@given(
    st.lists(
        st.lists(st.integers(0, 9) | st.just(math.inf), min_size=2, max_size=30), min_size=2, max_size=10
    )
)
def test_kendalls_trend_is_scipys(samples):
    positions = [position for position, sample in enumerate(samples) for _ in sample]
    theirs = stats.kendalltau(positions, list(itertools.chain(*samples)), method="asymptotic")
    ours = statistics.kendall_trend([np.array(sample, dtype=float) for sample in samples])
    assert ours == pytest.approx(tuple(theirs), nan_ok=True, abs=1e-12)
