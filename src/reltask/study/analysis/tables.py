"""An experiment's tables, each computed from its per-replicate scores."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reltask.study.analysis import statistics
from reltask.study.analysis.variants import Pairs
from reltask.study.fitting.metrics import BOUND, Metric
from reltask.support.arrays import Floats

_TEST_COLUMNS = ["method_a", "method_b", *statistics.PairedTest._fields]


def domains_above_the_bound(replicates: pd.DataFrame, metric: str) -> list[str]:
    """Where a method's mean exceeds the bound's, which is then no limit."""
    means = replicates.groupby(["domain", "method"], sort=False)[metric].mean().unstack()
    if BOUND not in means:
        return []
    return means.index[means.drop(columns=BOUND).max(axis=1) > means[BOUND]].tolist()


def summary_table(replicates: pd.DataFrame, metrics: Mapping[str, Metric]) -> pd.DataFrame:
    rows = []
    for domain, metric, by_method in _scores(replicates, metrics):
        for method, values in by_method.items():
            values = values[~np.isnan(values)]
            if len(values) or metrics[metric].tested:
                mean = statistics.mean_interval(values).within(*metrics[metric].limits)
                averages = mean.value, statistics.median(values)
                counts = len(values), np.isinf(values).sum()
                rows.append((domain, method, metric, *averages, mean.low, mean.high, *counts))
    columns = ["domain", "method", "metric", "mean", "median", "ci_low", "ci_high", "n", "n_infinite"]
    return pd.DataFrame(rows, columns=columns)


def wilcoxon_table(replicates: pd.DataFrame, metrics: Mapping[str, Metric], pairs: Pairs) -> pd.DataFrame:
    """Holm's family is one domain's comparisons on one metric."""
    rows = [
        (domain, metric, *row)
        for domain, metric, by_method in _scores(replicates, [own for own in metrics if metrics[own].tested])
        for row in _tests(by_method, pairs, metrics[metric].higher_is_better)
    ]
    return pd.DataFrame(rows, columns=["domain", "metric", *_TEST_COLUMNS])


def overall_table(
    replicates: pd.DataFrame, metric: str, pairs: Pairs, worlds: Mapping[str, str]
) -> pd.DataFrame:
    """The same tests with each domain's mean as one observation, as Demsar (2006) recommends.

    Domains that share one of the `worlds` are not independent, so together they make one observation.
    """
    means = (
        replicates.groupby([replicates["domain"].map(worlds), "method"], sort=False)[metric].mean().unstack()
    )
    rows = _tests({method: own.to_numpy() for method, own in means.items()}, pairs, True)
    columns = [
        "method_a",
        "method_b",
        "mean_difference",
        "ci_low",
        "ci_high",
        "p_value",
        "p_holm",
        "n",
        "conclusion",
    ]
    return pd.DataFrame(rows, columns=_TEST_COLUMNS)[columns].rename(columns={"n": "domains"})


def _tests(scores: Mapping[Any, Floats], pairs: Pairs, higher_is_better: bool) -> list[tuple]:
    samples = {(a, b): statistics.paired_differences(scores[a], scores[b]) for a, b in pairs}
    samples = {pair: differences for pair, differences in samples.items() if len(differences)}
    tests = statistics.paired_tests(list(samples.values()), higher_is_better)
    return [(*pair, *test) for pair, test in zip(samples, tests, strict=True)]


def regret_table(replicates: pd.DataFrame, metric: str) -> pd.DataFrame:
    """How far each method's mean lies below the best mean of its domain."""
    rows = []
    for domain, _, by_method in _scores(replicates[replicates["method"] != BOUND], [metric]):
        scored = {method: values for method, values in by_method.items() if not np.isnan(values).all()}
        best = max(scored, key=lambda method: float(np.nanmean(scored[method])), default="")
        for method, values in scored.items():
            differences = statistics.paired_differences(scored[best], values)
            regret = statistics.mean_interval(differences)
            rows.append((domain, method, metric, best, *regret, len(differences)))
    columns = ["domain", "method", "metric", "best", "regret", "ci_low", "ci_high", "n"]
    return pd.DataFrame(rows, columns=columns)


def ranking_table(regret: pd.DataFrame) -> pd.DataFrame:
    """The best mean rank first. Methods that tie share their ranks, and each has the win."""
    rounded = regret["regret"].round(statistics.TIE_DECIMALS)
    ranked = regret.assign(rank=rounded.groupby(regret["domain"]).rank(), win=rounded == 0)
    table = ranked.groupby("method", as_index=False).agg(
        mean_rank=("rank", "mean"),
        wins=("win", "sum"),
        mean_regret=("regret", lambda values: values.to_numpy().mean()),
        worst_regret=("regret", "max"),
        domains=("domain", "size"),
    )
    return table.sort_values(["mean_rank", "mean_regret", "method"])


def calibration_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Expected calibration error, with the bins pooled over a domain's replicates."""
    rows = []
    for (domain, method), group in scores.groupby(["domain", "method"], sort=False):
        counts, expected, seen = np.sum(group["calibration"].tolist(), axis=0)
        total = counts.sum()
        rates = np.abs(expected - seen).sum() / total, expected.sum() / total, seen.sum() / total
        rows.append((domain, method, *rates, int(total)))
    columns = ["domain", "method", "calibration_error", "mean_probability", "positive_rate", "test_rows"]
    return pd.DataFrame(rows, columns=columns)


def _scores(replicates: pd.DataFrame, metrics: Iterable[str]) -> Iterator[tuple[Any, str, dict[Any, Floats]]]:
    """For each domain and metric, each method's scores in the order of the replicates."""
    for domain, rows in replicates.groupby("domain", sort=False):
        places = sorted(rows.groupby("method").indices.items())
        for metric in metrics:
            if metric in rows:
                values = rows[metric].to_numpy(dtype=float)
                yield domain, metric, {method: values[own] for method, own in places}
