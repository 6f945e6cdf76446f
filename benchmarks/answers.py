"""How near the answers of `reltask fit` come to what fresh rows show, on real tables.

    python benchmarks/answers.py TABLE ... [--labels 20 50 100] [--draws 1] [--seed 0]

TABLEs are as for real_tables.py. One task at random is cut to so many labels, and up to 400 of its other rows
are the fresh ones. A case is clear if their gain is over 0.02, and over twice its standard error. "Own rows"
is the estimate from the target's held-out rows alone. Prints Markdown.
"""

import argparse
import itertools
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from real_tables import read

from reltask import fit_table
from reltask.evaluation.metrics import mean_auc
from reltask.tables.answers.baselines import Baseline, with_best_strength
from reltask.tables.reading.dataset import read_dataset
from reltask.tables.reading.options import TableOptions

LEAST_FRESH, MOST_FRESH, SOURCE_ROWS = 100, 400, 3000
RECALL, LEAST_POSITIVES = 0.8, 10
CLEAR = 0.02


def split(table, n_labels, rng):
    """The training rows, with the target's first, and the fresh rows. None if no task is large enough."""
    distinct = table.drop_duplicates(["task", "item"]) if "item" in table else table
    sizes = distinct["task"].value_counts()
    if sizes.max() < n_labels + LEAST_FRESH:
        return None
    target = rng.choice(sizes.index[sizes >= n_labels + LEAST_FRESH])
    own = distinct[distinct["task"] == target].sample(frac=1, random_state=rng)
    fresh, others = own[n_labels : n_labels + MOST_FRESH], table[table["task"] != target]
    if "item" in table:
        others = others[~others["item"].isin(fresh["item"])]
    tasks = rng.permutation(others["task"].unique())
    others = others.sample(frac=1, random_state=rng).groupby("task").head(max(200, SOURCE_ROWS // len(tasks)))
    others = others.iloc[pd.Index(tasks).get_indexer(others["task"]).argsort(kind="stable")[:SOURCE_ROWS]]
    return pd.concat([own[:n_labels], others]), fresh


def truths(model, own, fresh, options):
    """The model's scores on the fresh rows, and its gain there over a regression on the `own` rows."""
    predicted = model.predict(fresh, trust="*")
    proba = predicted.filter(like="probability").to_numpy()
    log_proba = np.log(np.c_[1 - proba, proba] if proba.shape[1] == 1 else proba).clip(-50)
    labels = pd.Index(model.classes).get_indexer(fresh["label"])
    gains = log_proba[np.arange(len(labels)), labels] - target_only(own, fresh, options)
    found = {
        "gain": gains.mean(),
        "gain_error": gains.std() / np.sqrt(len(gains)),
        "log_likelihood": log_proba[np.arange(len(labels)), labels].mean(),
        "accuracy": np.mean(predicted["prediction"] == fresh["label"]),
        "auc": mean_auc(log_proba, labels),
    }
    if model.threshold is not None and labels.sum() >= LEAST_POSITIVES:
        is_flagged = proba[:, 0] >= model.threshold
        found |= {"recall": is_flagged[labels == 1].mean(), "precision": labels[is_flagged].mean()}
    return found


def target_only(train, fresh, options):
    """The log-likelihood of each fresh row, under the penalty that suits them best."""
    dataset = read_dataset(pd.concat([train, fresh], ignore_index=True), TableOptions(trust=["*"], **options))
    is_fresh = dataset.rows > len(train)
    own = np.flatnonzero((dataset.tasks == dataset.tasks[0]) & ~is_fresh)
    test = np.flatnonzero(is_fresh)
    labels = dataset.labels[test]
    log_proba = with_best_strength(dataset, Baseline(dataset).predict(own, test), test)
    return log_proba[np.arange(len(labels)), labels]


def trial(path, n_labels, seed):
    warnings.simplefilter("ignore")
    table = read(path)
    if (parts := split(table, n_labels, np.random.default_rng(seed))) is None:
        return None
    train, fresh = parts
    fresh = fresh[fresh["label"].isin(train["label"].iloc[n_labels:])]
    is_binary = table["label"].nunique() == 2
    options = {"positive": str(table["label"].value_counts().idxmin())} if is_binary else {}
    target = train["task"].iloc[0]
    result = fit_table(
        train, target=target, recall=RECALL if is_binary else None, trust="*", quiet=True, **options
    )

    said = result.comparison.iloc[0].dropna().to_dict()
    said |= result.comparison.iloc[1].filter(regex="gain|verdict").to_dict()
    if is_binary:
        said |= result.thresholds.set_index("threshold").loc[result.model.threshold].to_dict()
    true = {f"true_{name}": value for name, value in truths(result.model, train, fresh, options).items()}
    return {"table": path.name.split(".")[0], "labels": n_labels, **said, **true}


def summary(cases):
    def error(name, truth="true_gain"):
        return np.sqrt(((cases[name] - cases[truth]) ** 2).mean())

    def held(name):
        known = cases.dropna(subset=[f"true_{name}", f"{name}_low"])
        return share(known[f"true_{name}"].between(known[f"{name}_low"], known[f"{name}_high"]))

    def share(flags):
        return f"{flags.mean():.0%} of {len(flags)}"

    truth = cases["true_gain"]
    is_clear = truth.abs() > np.maximum(CLEAR, 2 * cases["true_gain_error"])
    right, wrong = np.where(truth > 0, "helped", "hurt"), np.where(truth > 0, "hurt", "helped")
    is_told_by_own = np.where(truth > 0, cases["own_gain_low"] > 0, cases["own_gain_high"] < 0)
    return {
        "Clear cases that get their verdict": share((cases["verdict"] == right)[is_clear]),
        "The same, from own rows": share(is_told_by_own[is_clear]),
        "Verdicts in the wrong direction": share(cases["verdict"] == wrong),
        "Error of the gain (root mean square)": f"{error('gain'):.3f}",
        "That of own rows": f"{error('own_gain'):.3f}",
        "That of the fresh rows themselves": f"{np.sqrt((cases['true_gain_error'] ** 2).mean()):.3f}",
        "90% intervals that hold the gain": held("gain"),
        **{
            f"95% intervals that hold the {name}": held(name)
            for name in ("log_likelihood", "accuracy", "auc", "recall", "precision")
        },
        f"Mean recall of `--recall {RECALL}`": f"{cases['true_recall'].mean():.2f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--labels", nargs="+", type=int, default=[20, 50, 100])
    parser.add_argument("--draws", type=int, default=1, help="of each table and number of labels")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a CSV file for every case")
    arguments = parser.parse_args()
    wanted = enumerate(itertools.product(range(arguments.draws), arguments.tables, arguments.labels))
    found = Parallel(-1)(delayed(trial)(path, size, [arguments.seed, at]) for at, (_, path, size) in wanted)
    cases = pd.DataFrame(filter(None, found))
    if arguments.out:
        cases.to_csv(arguments.out, index=False)
    print(pd.Series(summary(cases), name="").to_markdown())


if __name__ == "__main__":
    main()
