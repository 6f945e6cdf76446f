"""Plants known truths in tables, and counts how often the answers of `reltask fit` are right.

    python benchmarks/planted_truths.py [TABLE ...] [--draws 4] [--seed 0] [--visits 1]

Labels are drawn from a known softmax regression for each task. The features are simulated, or are the numbers
and tasks of each real TABLE, which has the columns `task` and `label`. Prints Markdown.
"""

import argparse
import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from reltask import fit_table
from reltask.models.adaptive.agreement import kappa

WORLDS = ("same", "varying", "two camps", "odd target", "rare class", "noise")
TARGET_ROWS, FRESH_ROWS, FLIPPED = 60, 2000, 0.05
RECALL = 0.8
STRONG = 1.0  # in log-odds per standard deviation


@dataclass
class Planted:
    table: pd.DataFrame  # the target is task 0
    fresh: pd.DataFrame  # more rows of the target
    slopes: np.ndarray  # (tasks, columns, classes), against the average class
    shared: np.ndarray | None  # what they vary around, if they do
    agreement: np.ndarray  # of the target with each task


def plant(rng, world, n_classes, X, tasks):
    """Half of the columns have no effect in any task."""
    n_tasks, n_columns = tasks.max() + 1, X.shape[1]

    def rules(count, size):
        slopes = rng.normal(0, size, (count, n_columns, n_classes)) * (np.arange(n_columns) % 2 == 0)[:, None]
        return slopes - slopes.mean(axis=2, keepdims=True)

    [shared], [other] = rules(1, 0 if world == "noise" else 0.9), rules(1, 0.9)
    slopes = shared + rules(n_tasks, 0.3 * (world == "varying"))
    if world == "two camps":
        slopes[1::2] = -shared
    if world == "odd target":
        slopes[0] = other
    intercepts = -4.0 * (world == "rare class") * (np.arange(n_classes) == 1)

    def rows(X, tasks):
        logits = np.einsum("ij,ijk->ik", X, slopes[tasks]) + intercepts
        labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
        return pd.DataFrame(X).add_prefix("x").assign(task=tasks, label=labels)

    spare = np.flatnonzero(tasks == 0)[TARGET_ROWS:]
    agreement = kappa(softmax(X[rng.permutation(len(X))[:2000]] @ slopes + intercepts, axis=2))[0]
    return Planted(
        rows(np.delete(X, spare, axis=0), np.delete(tasks, spare)),
        rows(X[rng.choice(spare, FRESH_ROWS)], np.zeros(FRESH_ROWS, dtype=int)),
        slopes,
        None if world in ("two camps", "odd target") else shared,
        agreement,
    )


def with_visits(rng, planted, visits):
    """Each row becomes a patient who is seen so many times, with one label and nearly the same features."""
    table = planted.table.reset_index(names="item").loc[lambda rows: rows.index.repeat(visits)]
    features = table.filter(like="x").columns
    table[features] += rng.normal(0, 0.1, (len(table), len(features)))
    return replace(planted, table=table.reset_index(drop=True))


def simulated(rng, n_rows, n_columns=8):
    n_tasks = 6 if n_rows <= 1000 else 20
    tasks = np.r_[np.zeros(TARGET_ROWS + FRESH_ROWS, int), np.resize(range(1, n_tasks), n_rows - TARGET_ROWS)]
    return rng.standard_normal((len(tasks), n_columns)), tasks


def real(rng, path, most_columns=10):
    """The largest task is the target. Gaps are filled and values jittered, so that no rows are copies."""
    table = pd.read_csv(path).sample(frac=1, random_state=rng).head(15_000)
    numbers = table.drop(columns=["task", "label", "item"], errors="ignore").select_dtypes("number")
    numbers = numbers.loc[:, numbers.std() > 0].iloc[:, :most_columns]
    X = ((numbers - numbers.mean()) / numbers.std()).fillna(0).clip(-4, 4).to_numpy()
    return X + rng.normal(0, 0.1, X.shape), table["task"].value_counts().index.get_indexer(table["task"])


def effects_right(result, truth, prefix):
    """`truth` is (columns, classes)."""
    table = result.coefficients.dropna(subset="coefficient_low")
    columns = table["feature"].str[1:].astype(int)
    true = truth[columns, table["class"].astype(int)] if "class" in table else np.diff(truth)[columns, 0]
    low, high = table["coefficient_low"].to_numpy(), table["coefficient_high"].to_numpy()
    return {
        f"{prefix} effects covered": (low <= true) & (true <= high),
        f"strong {prefix} effects found": np.where(true > 0, low > 0, high < 0)[np.abs(true) > STRONG],
    }


def answers_right(planted, world, folds=5):
    """By question: an array that is True for each right, or for the questions so named, wrong answer."""
    recall = RECALL if folds and planted.slopes.shape[2] == 2 else None
    result = fit_table(planted.table, target=0, folds=folds, recall=recall, quiet=True)
    sources = result.sources
    true = planted.agreement[sources["source"].astype(int)]
    called = sources["likeness"].isin(["alike", "unlike"]).to_numpy()
    found = effects_right(result, planted.slopes[0], "target's") | {
        "wrong likeness": ((sources["likeness"] == "alike") != (true > 0.5))[called],
        "likeness told": called[(true > 0.9) | (true < 0)] if world != "noise" else [],
        "agreement covered": sources["agreement_low"].le(true + 0.01)
        & sources["agreement_high"].ge(true - 0.01),
    }
    if world in ("same", "rare class", "noise"):
        found["false groups"] = [result.tasks["group"].nunique() > 1]
    if world == "two camps":
        found["camps found"] = [
            (result.tasks["group"] == 1).eq(result.tasks["task"].astype(int) % 2 == 0).nunique() == 1
        ]
    if folds and world != "two camps":
        found["conflict found" if world == "odd target" else "false conflict"] = ["conflict" in str(result)]
    if world == "noise":
        found["false clearest effect"] = ["clearest effect" in str(result)]
        found["wrong likeness"] = np.ones(called.sum(), dtype=bool)
    if world == "rare class":
        found["rare class doubted"] = result.rows["doubtful"][planted.table["label"] == 1]
    return found | (scores_right(result, planted, world) if folds else {})


def log_likelihood_and_gain(model, own, fresh):
    """On fresh rows. The gain is over a regression on the target's `own` rows, with its best penalty."""
    classes = np.arange(len(model.classes))
    proba = model.predict(fresh, trust="*").filter(like="probability").to_numpy()
    ours = -log_loss(fresh["label"], np.c_[1 - proba, proba] if len(classes) == 2 else proba, labels=classes)
    X, X_fresh = (rows.filter(like="x").to_numpy() for rows in (own, fresh))
    X = np.vstack([X, np.zeros((len(classes), X.shape[1]))])
    fits = [LogisticRegression(C=C).fit(X, [*own["label"], *classes]) for C in (0.001, 0.01, 0.1, 1, 10)]
    return ours, ours + min(
        log_loss(fresh["label"], fit.predict_proba(X_fresh), labels=classes) for fit in fits
    )


def scores_right(result, planted, world):
    """Against the same model on fresh rows."""
    fresh, own = planted.fresh, planted.table[planted.table["task"] == 0]
    log_likelihood, gain = log_likelihood_and_gain(result.model, own, fresh)
    predicted = result.model.predict(fresh, trust="*")
    is_right = predicted["prediction"] == fresh["label"]
    truth = {"log_likelihood": log_likelihood, "accuracy": is_right.mean()}
    found = {
        "wrong verdict": [result.verdict == ("hurt" if gain > 0 else "helped")],
        "gain covered": covered(result.comparison.iloc[1], {"gain": gain}),
        "outlook covered": outlook_right(result, planted),
    }
    if result.model.threshold is not None:
        truth["auc"] = roc_auc_score(fresh["label"], predicted["probability"])
        at_threshold = result.thresholds.set_index("threshold").loc[result.model.threshold]
        rates = {"recall": is_right[fresh["label"] == 1], "precision": is_right[predicted["prediction"] == 1]}
        found["recall and precision covered"] = covered(
            at_threshold, {name: rates[name].mean() for name in rates}
        )
    disowned = "Do not rely" in str(result)
    found |= {"noise trusted": [not disowned]} if world == "noise" else {"good model disowned": [disowned]}
    return found | {"scores covered": covered(result.comparison.iloc[0], truth)}


def outlook_right(result, planted):
    """At its largest number of labels, for which fresh rows join the target."""
    row = result.outlook.iloc[-1]
    more = int(row["labels"]) - np.count_nonzero(planted.table["task"] == 0)
    if more <= 0 or "item" in planted.table:
        return []
    table = pd.concat([planted.table, planted.fresh[:more]], ignore_index=True)
    model = fit_table(table, target=0, folds=0, quiet=True, trust="*").model
    _, gain = log_likelihood_and_gain(model, table[table["task"] == 0], planted.fresh[more:])
    return covered(row, {"gain": gain})


def covered(row, truth):
    has_interval = [name for name in truth if not np.isnan(row[f"{name}_low"])]
    return [row[f"{name}_low"] <= truth[name] <= row[f"{name}_high"] for name in has_interval]


def flips_right(rng, planted):
    """Fits all tasks, once as they are and once with some labels flipped."""
    result = fit_table(planted.table, all_tasks=True, folds=0, quiet=True)
    found = effects_right(result, planted.shared, "shared")
    labels, n_classes = planted.table["label"], planted.slopes.shape[2]
    flipped = rng.random(len(labels)) < FLIPPED
    changed = (labels + flipped * rng.integers(1, n_classes, len(labels))) % n_classes
    rows = fit_table(planted.table.assign(label=changed), all_tasks=True, folds=0, quiet=True).rows
    suggested = (rows["suggested_label"] == labels)[flipped & rows["doubtful"]].astype(bool)
    return found | {"flips doubted": rows["doubtful"][flipped], "their label suggested": suggested}


def trial(seed, source, world, n_classes, visits):
    rng = np.random.default_rng(seed)
    planted = plant(rng, world, n_classes, *(simulated if isinstance(source, int) else real)(rng, source))
    found = answers_right(with_visits(rng, planted, visits) if visits > 1 else planted, world)
    if world in ("same", "varying") and visits == 1:
        found |= flips_right(rng, planted)
    name = f"{source:,} rows" if isinstance(source, int) else source.name.split(".")[0]
    return [(question, name, world, n_classes, np.sum(own), len(own)) for question, own in found.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--rows", nargs="*", type=int, default=[500, 15_000])
    parser.add_argument("--draws", type=int, default=4, help="of each world, table and number of classes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--visits", type=int, default=1, help="rows of each item")
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=WORLDS)
    parser.add_argument("--by", choices=["table", "world", "classes"], nargs="+", default=["table"])
    arguments = parser.parse_args()
    sources = [*arguments.rows, *arguments.tables]
    cases = itertools.product(range(arguments.draws), sources, arguments.worlds, (2, 4), [arguments.visits])
    found = Parallel(-1)(delayed(trial)([arguments.seed, at], *case[1:]) for at, case in enumerate(cases))
    table = pd.DataFrame(
        itertools.chain(*found), columns=["question", "table", "world", "classes", "hits", "count"]
    )
    for by in arguments.by:
        sums = table.groupby(["question", by], sort=False)[["hits", "count"]].sum().query("count > 0")
        cells = sums.apply(lambda own: f"{own['hits'] / own['count']:.0%} of {own['count']:,.0f}", axis=1)
        print(cells.unstack(fill_value="").to_markdown())


if __name__ == "__main__":
    main()
