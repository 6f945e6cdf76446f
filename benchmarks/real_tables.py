"""Mean test log-likelihood on real multi-task tables, beside what a practitioner would fit.

    python benchmarks/real_tables.py FOLDER [TABLE ...] [--splits 10] [--seed 0] [--text-model NAME]

FOLDER holds long tables as .csv or .csv.gz, with the columns `task`, `label`, perhaps `item` and `text`, and
features. docs/accuracy.md credits ours. The splits are those of `kind: table`. The baselines build
features of their own, and each family gets its best penalty in hindsight. Prints Markdown.
"""

import argparse
import time
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, OneHotEncoder, StandardScaler

from reltask import AdaptiveTransferClassifier, HierarchicalClassifier
from reltask.study.fitting.classification import score
from reltask.study.problems.base import Seeds
from reltask.study.problems.table import TableSettings, generate

SOURCE_ROWS, MOST_SOURCES = 6000, 40
SETTINGS = {
    "computer_buy": {"target_rows": 8},
    "crowd_treat": {"target": "expert"},
    "music_crowd": {"target": "gold"},
}
FAMILIES = ("Target only", "Pooled", "Shared + own", "Kernel", "Trees")
STRENGTHS = (0.01, 0.1, 1.0)  # scikit-learn's C
OWN = 0.5  # the size of the target's own slopes, beside the shared ones
COUNTS = 1000  # so many columns of numbers are word counts


def baseline_features(train, test):
    numbers = train.select_dtypes("number").columns.tolist()
    categories = train.columns.difference([*numbers, "text"]).tolist()
    # Rows of unit length would need a weaker penalty than standardised numbers, so they are stretched.
    stretch = FunctionTransformer(lambda X: 4 * sparse.csr_array(X))
    scaled = make_pipeline(SimpleImputer(), StandardScaler(), FunctionTransformer(lambda X: X.clip(-5, 5)))
    counts = make_pipeline(FunctionTransformer(np.log1p), Normalizer(), stretch)
    parts = [(counts if len(numbers) > COUNTS else scaled, numbers)]
    parts += [(OneHotEncoder(handle_unknown="ignore"), categories)]
    if "text" in train:
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        parts += [(make_pipeline(words, stretch), "text")]
    wide = "text" in train or len(numbers) > COUNTS
    transformer = make_column_transformer(*parts, sparse_threshold=float(wide))
    return transformer.fit_transform(train), transformer.transform(test)


def with_own(X, tasks, n_tasks):
    """Shared slopes, an intercept for each task, and slopes of the target's own."""
    flags = 2 * np.eye(n_tasks)[tasks]
    own = sparse.diags_array(OWN * (tasks == 0)) @ X
    return (
        sparse.hstack([X, sparse.csr_array(flags), own], format="csr")
        if sparse.issparse(X)
        else np.c_[X, flags, own]
    )


def baseline_scores(table, problem):
    features = table.drop(columns=["task", "label", "item"], errors="ignore")
    X, X_test = baseline_features(*(features.iloc[problem[rows] - 1] for rows in ("rows", "test_rows")))
    tasks = problem["tasks"]

    def shared_and_own(train, test):
        return with_own(train, tasks, tasks.max() + 1), with_own(
            test, np.zeros(test.shape[0], int), tasks.max() + 1
        )

    families = {
        "Target only": (X, X_test, "target"),
        "Pooled": (X, X_test, "pooled"),
        "Shared + own": (*shared_and_own(X, X_test), "pooled"),
    }
    if not sparse.issparse(X):
        kernel = Nystroem(gamma=1 / X.var(axis=0).sum(), n_components=300, random_state=0).fit(X)
        families["Kernel"] = (
            *shared_and_own(*(np.c_[part, 8 * kernel.transform(part)] for part in (X, X_test))),
            "pooled",
        )
    trees = {} if sparse.issparse(X) else {("Trees", 0): tree_score(table, problem)}
    return trees | {
        (family, strength): score(
            LogisticRegression(C=strength, tol=1e-3), problem | {"X": train, "X_test": test}, rows
        )["log_likelihood"]
        for family, (train, test, rows) in families.items()
        for strength in STRENGTHS
    }


def tree_score(table, problem):
    """LightGBM with the task as a category. A sixth of the items choose the number of trees."""
    features = table.drop(columns=["label", "item"], errors="ignore").astype({"task": str})
    features = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    features = features.set_axis(range(features.shape[1]), axis=1)
    train, test = (features.iloc[problem[rows] - 1] for rows in ("rows", "test_rows"))
    options = {"objective": "multiclass", "num_class": table["label"].nunique(), "learning_rate": 0.07}
    options |= {"num_leaves": 15, "max_bin": 63, "feature_fraction": max(0.2, min(0.6, 20 / train.shape[1]))}
    options |= {"lambda_l2": 1, "num_threads": 1, "verbose": -1}
    is_held_out = pd.factorize(problem["items"])[0] % 6 == 0
    folds = [(np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out))]
    rows, stop = (
        lightgbm.Dataset(train, problem["y"], free_raw_data=False),
        lightgbm.early_stopping(20, verbose=False),
    )
    n_trees = len(lightgbm.cv(options, rows, 400, folds, callbacks=[stop])["valid multi_logloss-mean"])
    proba = lightgbm.train(options, rows, n_trees).predict(test)
    return np.log(proba[np.arange(len(proba)), problem["y_test"]]).mean()


def read(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""]).fillna({"text": ""})


def table_problems(path, splits, seed, text_model=None):
    name, table = path.name.split(".")[0], read(path)
    settings = TableSettings(
        path=str(path),
        test_rows=300,
        least_test_rows=10,
        trust=["*"],  # every method gets the table as it is
        sources=MOST_SOURCES,
        source_rows=SOURCE_ROWS // min(table["task"].nunique() - 1, MOST_SOURCES),
        positive=str(table["label"].max()) if table["label"].nunique() == 2 else None,
        item="item" if "item" in table else None,
        **({"text": ["text"], "text_model": text_model} if "text" in table else {}),
        **SETTINGS.get(name, {}),
    )
    return generate(settings, [Seeds(seed, "real tables", name, split) for split in range(splits)], {})


def compare(path, splits, seed, text_model):
    name, table = path.name.split(".")[0], read(path)
    baselines, ours, seconds = [], [], []
    for problem in table_problems(path, splits, seed, text_model):
        baselines.append(baseline_scores(table, problem))
        started = time.process_time()
        adaptive = score(AdaptiveTransferClassifier(0, random_state=0), problem, None)["log_likelihood"]
        seconds.append(time.process_time() - started)
        ours.append((score(HierarchicalClassifier(0), problem, None)["log_likelihood"], adaptive))
    baselines, ours = pd.DataFrame(baselines), pd.DataFrame(ours, columns=["`hierarchical`", "`adaptive`"])
    means = pd.Series(baselines.mean().to_dict()).groupby(level=0).max()
    gain = ours["`adaptive`"] - baselines[baselines.mean().idxmax()]
    cells = [means.get(family) for family in FAMILIES] + list(ours.mean())
    shown = ["" if cell is None else f"{cell:.3f}" for cell in cells]
    return [name, *shown, f"{gain.mean():+.3f} ({gain.sem():.3f})", f"{max(seconds):.1f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", help="by default all in the folder")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--text-model")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    AdaptiveTransferClassifier(0).fit(np.eye(4), [0, 1, 0, 1], [0, 0, 1, 1])  # compiles
    print("| Table |", " | ".join(FAMILIES), "| `hierarchical` | `adaptive` | Lead (s.e.) | Seconds |")
    print("|---" * 10 + "|")
    for path in sorted(arguments.folder.glob("*.csv*")):
        if not arguments.tables or path.name.split(".")[0] in arguments.tables:
            print(
                "|",
                " | ".join(compare(path, arguments.splits, arguments.seed, arguments.text_model)),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
