"""Finding flipped labels by `label_probability`, beside cleanlab with a cross-validated TF-IDF regression.

pip install cleanlab
python benchmarks/wrong_labels.py TABLE [--seeds N ...]    a table with task, text and a label of two classes
"""

import argparse

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from reltask import fit_table

FLIPPED, INSPECTED = 0.05, 100


def cleanlab_quality(texts: pd.Series, labels: np.ndarray, seed: int) -> np.ndarray:
    """With the penalty that predicts best."""
    X = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit_transform(texts)
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    probabilities = [
        cross_val_predict(LogisticRegression(C=C, max_iter=500), X, labels, cv=folds, method="predict_proba")
        for C in (1, 3, 10, 30)
    ]
    return get_label_quality_scores(labels, min(probabilities, key=lambda own: log_loss(labels, own)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    arguments = parser.parse_args()
    table, rows = pd.read_csv(arguments.table), []
    for seed in arguments.seeds:
        flipped = np.random.default_rng(seed).permutation(len(table)) < FLIPPED * len(table)
        labels = pd.factorize(table["label"])[0] ^ flipped
        result = fit_table(table.assign(label=labels), text="text", all_tasks=True, folds=0, quiet=True)
        for name, quality in [
            ("reltask", result.rows["label_probability"].to_numpy()),
            ("cleanlab", cleanlab_quality(table["text"], labels, seed)),
        ]:
            found = flipped[np.argsort(quality, kind="stable")[:INSPECTED]].sum()
            rows.append((seed, name, found, average_precision_score(flipped, -quality)))
            print(*rows[-1], flush=True)
    scores = pd.DataFrame(
        rows, columns=["seed", "by", f"flips in the first {INSPECTED}", "average precision"]
    )
    print(scores.drop(columns="seed").groupby("by").mean().round(3))
