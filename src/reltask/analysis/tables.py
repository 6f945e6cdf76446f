"""An experiment's tables, each computed from its per-replicate scores."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reltask.analysis import statistics
from reltask.experiments.grids import spelled
from reltask.experiments.scoring.metrics import BOUND, Metric
from reltask.support.arrays import Floats

KEYS = ["domain", "replicate", "method"]


def replicate_table(scores: pd.DataFrame, metrics: Mapping[str, Metric]) -> pd.DataFrame:
    """A metric that is only there for diagnosis is left out if no method has it."""
    columns = [name for name, metric in metrics.items() if metric.tested or name in scores]
    flags = [flag for flag in ("converged", "fallback") if flag in scores]
    return scores.reindex(columns=[*KEYS, *columns, *flags])


def with_keys(table: pd.DataFrame, values: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """Appends a column for each key of `values`, which are by domain."""
    cells = {
        domain: {
            key: spelled(value) if isinstance(value, list | dict) else value for key, value in own.items()
        }
        for domain, own in values.items()
    }
    columns = pd.DataFrame(list(cells.values()), index=list(cells), dtype=object)
    return table.join(columns, on="domain", suffixes=("", "_setting"))


def summary_table(replicates: pd.DataFrame, metrics: Mapping[str, Metric]) -> pd.DataFrame:
    rows = []
    for domain, metric, by_method in _scores(replicates, metrics):
        for method, values in by_method.items():
            values = values[~np.isnan(values)]
            if len(values) or metrics[metric].tested:
                mean = statistics.mean_interval(values).within(*metrics[metric].limits)
                rows.append(
                    {
                        "domain": domain,
                        "method": method,
                        "metric": metric,
                        "mean": mean.value,
                        "median": statistics.median(values),
                        "ci_low": mean.low,
                        "ci_high": mean.high,
                        "n": len(values),
                        "n_infinite": int(np.isinf(values).sum()),
                    }
                )
    return pd.DataFrame(rows)


def wilcoxon_table(replicates: pd.DataFrame, metrics: Mapping[str, Metric], reference: str) -> pd.DataFrame:
    """Holm's family is one domain's comparisons on one metric. The bound is no method, and is not tested."""
    rows = []
    tested = {name: metric for name, metric in metrics.items() if metric.tested}
    for domain, metric, by_method in _scores(replicates, tested):
        pairs = {
            method: statistics.paired_differences(by_method[reference], values)
            for method, values in by_method.items()
            if method not in (reference, BOUND)
        }
        pairs = {method: differences for method, differences in pairs.items() if len(differences)}
        tests = [statistics.signed_rank(differences) for differences in pairs.values()]
        adjusted = statistics.holm(np.array([test.p_value for test in tests]))
        for (method, differences), test, p_holm in zip(pairs.items(), tests, adjusted, strict=True):
            if p_holm < statistics.LEVEL:
                conclusion = (
                    "a is better"
                    if (test.direction > 0) == metrics[metric].higher_is_better
                    else "b is better"
                )
            elif statistics.too_few(len(differences), len(pairs)):
                conclusion = "too few to tell"
            else:
                conclusion = "no difference found"
            mean = statistics.mean_interval(differences)
            found = (
                statistics.median(differences),
                test.p_value,
                p_holm,
                len(differences),
                *mean,
                conclusion,
            )
            rows.append((domain, metric, reference, method, *found))
    columns = "domain metric method_a method_b median_difference p_value p_holm n"
    return pd.DataFrame(rows, columns=f"{columns} mean_difference ci_low ci_high conclusion".split())


def regret_table(replicates: pd.DataFrame, metric: str) -> pd.DataFrame:
    """How far each method's mean lies below the best mean of its domain."""
    rows = []
    for domain, _, by_method in _scores(replicates[replicates["method"] != BOUND], {metric: None}):
        scored = {method: values for method, values in by_method.items() if not np.isnan(values).all()}
        best = max(scored, key=lambda method: float(np.nanmean(scored[method])), default="")
        for method, values in scored.items():
            differences = statistics.paired_differences(scored[best], values)
            rows.append(
                (domain, method, metric, best, *statistics.mean_interval(differences), len(differences))
            )
    return pd.DataFrame(
        rows, columns=["domain", "method", "metric", "best", "regret", "ci_low", "ci_high", "n"]
    )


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


def _scores(
    replicates: pd.DataFrame, metrics: Mapping[str, Any]
) -> Iterator[tuple[Any, str, dict[Any, Floats]]]:
    """For each domain and metric, each method's scores in the order of the replicates."""
    for domain, rows in replicates.groupby("domain", sort=False):
        places = sorted(rows.groupby("method").indices.items())
        for metric in metrics:
            if metric in rows:
                values = rows[metric].to_numpy(dtype=float)
                yield domain, metric, {method: values[own] for method, own in places}
