"""Mean test log-likelihood on four real multi-task tables, against L2 logistic regressions.

    python benchmarks/real_tables.py FOLDER [--splits 30] [--seed 0]

FOLDER holds landmine, heart, computer_buy and crowd_treat as .csv or .csv.gz, with the columns `task`,
`label` and features. docs/adaptive.md credits them.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import log_expit
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reltask import AdaptiveTransferClassifier, HierarchicalClassifier

TARGET_ROWS = {"landmine": 20, "heart": 20, "computer_buy": 8, "crowd_treat": 20}
MAX_SOURCES, MAX_SOURCE_ROWS = 40, 200
# Prior variances of the shared weights, a task's own slopes and its own intercept. Hindsight picks one.
BASELINES = {
    "target only": [(0, own, 4) for own in (0.03, 0.1, 0.3, 1)],
    "pooled": [(shared, 0, 0) for shared in (0.1, 1)],
    "shared + own": [(1, own, intercept) for own in (0.01, 0.1, 1) for intercept in (0.1, 1)],
}


def splits(folder: Path, name: str, count: int, seed: int) -> Iterator[dict]:
    """Random targets, as task 0, with their other rows as the test set."""
    table = pd.read_csv(next(folder.glob(f"{name}.csv*")))
    if name == "heart":
        table["chol"] = table["chol"].replace(0, np.nan)
    features = table.columns.difference(["task", "label", "item"], sort=False)
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        target = "expert" if name == "crowd_treat" else rng.choice(table["task"].unique())
        shuffled = table.sample(frac=1, random_state=rng)
        own, others = shuffled[shuffled["task"] == target], shuffled[shuffled["task"] != target]
        train, test = own[: TARGET_ROWS[name]], own[TARGET_ROWS[name] :]
        if "item" in table:  # sentences repeat across tasks, so half are kept from every task
            test = test[~test["item"].isin(train["item"])][: len(test) // 2]
            others = others[~others["item"].isin(test["item"])]
        chosen = rng.permutation(others["task"].unique())[:MAX_SOURCES]
        train = pd.concat([train, others[others["task"].isin(chosen)].groupby("task").head(MAX_SOURCE_ROWS)])
        prepare = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
        yield {
            "X": prepare.fit_transform(train[features]),
            "y": train["label"].to_numpy(),
            "tasks": pd.factorize(train["task"])[0],
            "X_test": prepare.transform(test[features]),
            "y_test": test["label"].to_numpy(),
        }


def baseline_score(split: dict, shared: float, own: float, own_intercept: float) -> float:
    """One regression on a shared block of columns and one block for each task."""

    def signed_blocks(X, y, tasks):
        rows = sparse.csr_array(np.column_stack([X, np.ones(len(X))]) * (2 * y - 1)[:, None])
        scaled = (rows * np.sqrt([own] * X.shape[1] + [own_intercept])).tocsr()
        per_task = [scaled * (tasks == task)[:, None] for task in range(split["tasks"].max() + 1)]
        blocks = sparse.hstack([rows * shared**0.5, *per_task], format="csr")
        blocks.eliminate_zeros()
        return blocks

    used = (split["tasks"] == 0) | (shared > 0)
    train = signed_blocks(split["X"][used], split["y"][used], split["tasks"][used])
    # Every row comes with its mirror image, at half the weight, so that a target of one class fits too.
    model = LogisticRegression(C=0.5, fit_intercept=False, solver="liblinear", tol=1e-5)
    model.fit(sparse.vstack([train, -train]), np.repeat([1, 0], train.shape[0]))
    test = signed_blocks(split["X_test"], split["y_test"], np.zeros(len(split["y_test"])))
    return log_expit(model.decision_function(test)).mean()


def model_score(split: dict, model) -> float:
    log_proba = model.fit(split["X"], split["y"], tasks=split["tasks"]).predict_log_proba(split["X_test"])
    return log_proba[np.arange(len(log_proba)), split["y_test"]].mean()


def baseline_scores(problems: list[dict]) -> pd.DataFrame:
    scores = {}
    for family, priors in BASELINES.items():
        candidates = ([baseline_score(split, *prior) for split in problems] for prior in priors)
        scores[family] = max(candidates, key=np.mean)
    return pd.DataFrame(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    models = {
        "hierarchical": HierarchicalClassifier(0),
        "adaptive": AdaptiveTransferClassifier(0, random_state=0),
    }
    lines = {}
    for name in TARGET_ROWS:
        problems = list(splits(arguments.folder, name, arguments.splits, arguments.seed))
        scores = baseline_scores(problems)
        best = scores.mean().idxmax()
        for label, model in models.items():
            scores[label] = [model_score(split, model) for split in problems]
        gain = scores["adaptive"] - scores[best]
        lines[name] = {**scores.mean(), "adaptive - best baseline": gain.mean(), "its s.e.": gain.sem()}
    print(pd.DataFrame(lines).T.to_string(float_format="%.3f"))


if __name__ == "__main__":
    main()
