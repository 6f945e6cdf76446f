"""Plants known rules with numbers for labels, and sets the regressor and its report against the truth.

    python benchmarks/planted_numbers.py [--draws 10] [--seed 0]

The first table has worlds like the paper's two experiments. It gives the root mean squared error on fresh
rows over that of the best baseline: a ridge regression on the target, pooled, or with shared and own slopes,
each with its best penalty in hindsight. Where no source is relevant, it is the first of those.
The second table counts how often the report's statements are right. Prints Markdown.
"""

import argparse
import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from planted_truths import covered
from sklearn.linear_model import Ridge

from reltask import AdaptiveTransferRegressor, fit_table
from reltask.models.adaptive.agreement import kappa

SOURCES = ("partly relevant", "clusters", "none relevant")
WORLDS = ("same", "varying", "two camps", "odd target", "skewed", "counts", "noise")
PENALTIES = (0.1, 1, 10, 100, 1000)
N_COLUMNS, FRESH_ROWS = 5, 2000
WILD = 0.01  # the share of the sources' labels that get a slip


def paper_world(rng, sources, target_rows, noise=0.5, n_sources=10, source_rows=100):
    """X, y, the tasks, whether the target's rule gave each label, and fresh rows of the target, task 0."""
    rules = rng.standard_normal((n_sources + 1, N_COLUMNS))
    tasks = np.r_[np.zeros(FRESH_ROWS + target_rows, int), np.arange(1, n_sources + 1).repeat(source_rows)]
    rule = tasks
    if sources == "partly relevant":
        rule = np.where(rng.random(len(tasks)) < rng.random(n_sources + 1)[tasks], 0, tasks)
    if sources == "clusters":  # each source mixes the two rules of its cluster
        rule = 2 * (tasks % 3) + (tasks > 0) * rng.integers(2, size=len(tasks))
    X = rng.standard_normal((len(tasks), N_COLUMNS))
    y = (X * rules[rule]).sum(axis=1) + noise * rng.standard_normal(len(tasks))
    train, fresh = slice(FRESH_ROWS, None), slice(FRESH_ROWS)
    return X[train], y[train], tasks[train], rule[train] == 0, X[fresh], y[fresh]


def squared_errors(seed, sources, target_rows):
    X, y, tasks, _, X_fresh, y_fresh = paper_world(np.random.default_rng(seed), sources, target_rows)
    own = tasks == 0
    predicted = {"ours": AdaptiveTransferRegressor(0, random_state=0).fit(X, y, tasks).predict(X_fresh)}
    for penalty in PENALTIES:
        predicted[f"alone {penalty}"] = Ridge(penalty).fit(X[own], y[own]).predict(X_fresh)
        predicted[f"pooled {penalty}"] = Ridge(penalty).fit(X, y).predict(X_fresh)
        size = penalty**-0.5  # of the target's own slopes
        both = Ridge(1).fit(np.c_[X, size * X * own[:, None], own], y)
        predicted[f"both {penalty}"] = both.predict(np.c_[X_fresh, size * X_fresh, np.ones(FRESH_ROWS)])
    return {name: np.mean((values - y_fresh) ** 2) for name, values in predicted.items()}


def against_the_baseline(errors, sources):
    means = pd.DataFrame(errors).mean()
    baselines = means.filter(like="alone") if sources == "none relevant" else means.drop("ours")
    return np.sqrt(means["ours"] / baselines.min())


@dataclass
class Planted:
    table: pd.DataFrame  # the target is task 0
    fresh: pd.DataFrame
    slopes: np.ndarray  # (tasks, columns): of the best straight line through each task's expected label
    agreement: np.ndarray
    is_wild: np.ndarray


def plant(rng, world, n_tasks, source_rows, target_rows=40):
    """Every other column has no effect, and the tasks' noise differs by a factor of up to three."""

    def rules(count, size):
        return rng.normal(0, size, (count, N_COLUMNS)) * (np.arange(N_COLUMNS) % 2 == 0)

    is_curved = world in ("skewed", "counts")
    weights = rules(1, 0.0 if world == "noise" else 0.3 if is_curved else 0.8) + rules(
        n_tasks, 0.3 * (world == "varying")
    )
    if world == "two camps":
        weights[1::2] *= -1
    if world == "odd target":
        weights[0] = rules(1, 0.8)
    noise = rng.uniform(0.5, 1.5, n_tasks)

    def expected(linear):
        return 4 * np.exp(linear) if is_curved else linear

    def rows(tasks):
        X = rng.standard_normal((len(tasks), N_COLUMNS))
        mean, errors = (
            expected((X * weights[tasks]).sum(axis=1)),
            noise[tasks] * rng.standard_normal(len(tasks)),
        )
        labels = mean + errors
        if world == "skewed":
            labels = mean * np.exp(errors / 2 - noise[tasks] ** 2 / 8)
        if world == "counts":
            labels = rng.poisson(mean)
        return pd.DataFrame(X).add_prefix("x").assign(task=tasks, label=labels.astype(float))

    table = rows(np.repeat(range(n_tasks), [target_rows] + [source_rows] * (n_tasks - 1)))
    is_wild = (table["task"] > 0) & (rng.random(len(table)) < WILD) & (world == "same")
    table.loc[is_wild, "label"] += 12
    # By Stein's lemma, the best line through 4 exp(w x) has the slopes 4 w exp(|w|^2 / 2).
    slopes = weights * (4 * np.exp((weights**2).sum(axis=1, keepdims=True) / 2) if is_curved else 1)
    agreement = kappa(expected(weights @ rng.standard_normal((N_COLUMNS, 2000)))[:, :, None])[0]
    return Planted(table, rows(np.zeros(FRESH_ROWS, int)), slopes, agreement, is_wild.to_numpy())


def answers_right(planted, world):
    """By question: True for each right answer, or for the questions so named, each wrong one."""
    result = fit_table(planted.table, target=0, outcome="number", folds=3, quiet=True, trust="*")
    fresh, own = planted.fresh, planted.table[planted.table["task"] == 0]
    predicted = result.model.predict(fresh, trust="*")
    errors = predicted["prediction"] - fresh["label"]
    alone = [Ridge(penalty).fit(own.filter(like="x"), own["label"]) for penalty in PENALTIES]
    of_alone = min(np.mean((fit.predict(fresh.filter(like="x")) - fresh["label"]) ** 2) for fit in alone)
    gain = np.log(of_alone / np.mean(errors**2)) / 2
    is_within = fresh["label"].between(predicted["low"], predicted["high"])
    truth = {"rmse": np.sqrt(np.mean(errors**2)), "mae": errors.abs().mean(), "coverage": is_within.mean()}

    effects, sources = result.coefficients, result.sources
    slopes = planted.slopes[0, effects["feature"].str[1:].astype(int)]
    agreement = planted.agreement[sources["source"].astype(int)]
    called = sources["likeness"].isin(["alike", "unlike"]).to_numpy()
    doubtful, summary = result.rows["doubtful"].to_numpy(), str(result)
    found = {
        "labels within the 90% interval": is_within,
        "wrong verdict": [result.verdict == ("hurt" if gain > 0 else "helped")],
        "gain covered": covered(result.comparison.iloc[1], {"gain": gain}),
        "scores covered": covered(result.comparison.iloc[0], truth),
        "effects covered": effects["coefficient_low"].le(slopes) & effects["coefficient_high"].ge(slopes),
        "wrong likeness": (((sources["likeness"] == "alike") != (agreement > 0.5)) | (world == "noise"))[
            called
        ],
        "right labels doubted": doubtful[~planted.is_wild],
        "wild labels doubted": doubtful[planted.is_wild],
    }
    if world == "noise":
        return found | {
            "false clearest effect": ["clearest effect" in summary],
            "noise trusted": ["Do not rely" not in summary],
        }
    found["likeness told"] = called[(agreement > 0.9) | (agreement < 0)]
    if world in ("same", "skewed", "counts"):
        found |= {
            "false groups": [result.tasks["group"].nunique() > 1],
            "false conflict": ["conflict" in summary],
        }
    return found


def report_trial(seed, world, n_tasks, source_rows):
    found = answers_right(plant(np.random.default_rng(seed), world, n_tasks, source_rows), world)
    return [(question, world, np.sum(answers), len(answers)) for question, answers in found.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=int, default=10, help="four times as many for the first table")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    ratios = {}
    for case in itertools.product(SOURCES, (10, 20, 50)):
        seeds = [[arguments.seed, draw] for draw in range(4 * arguments.draws)]
        errors = Parallel(-1)(delayed(squared_errors)(seed, *case) for seed in seeds)
        ratios[case] = against_the_baseline(errors, case[0])
    print(pd.Series(ratios).unstack().add_suffix(" labels").round(2).to_markdown())

    cases = enumerate(itertools.product(range(arguments.draws), WORLDS, [(6, 100), (16, 400)]))
    found = Parallel(-1)(
        delayed(report_trial)([arguments.seed, at], world, *size) for at, (_, world, size) in cases
    )
    table = pd.DataFrame(itertools.chain(*found), columns=["question", "world", "hits", "count"])
    sums = table.groupby(["question", "world"], sort=False).sum().query("count > 0")
    cells = sums.apply(lambda row: f"{row['hits'] / row['count']:.1%} of {row['count']:,}", axis=1)
    print(cells.unstack(fill_value="").to_markdown())


if __name__ == "__main__":
    main()
