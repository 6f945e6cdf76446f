"""HierarchicalClassifier against GPBoost's logistic regression with random slopes and intercepts.

    pip install gpboost && python benchmarks/adaptive_gpboost.py [--problems 12]

GPBoost uses Laplace's approximation, and has no prior on the shared weights or on the variances,
so the two should agree closely but not exactly.
"""

import argparse
import time

import gpboost
import numpy as np
import pandas as pd

from reltask import HierarchicalClassifier
from reltask.study.problems.base import Seeds
from reltask.study.problems.synthetic import SyntheticSettings, generate

WORLDS = {
    "near sources": {"relevance": 1.0, "deviation": 0.35, "weight_norm": 2.0, "tasks": 30},
    "both left": {},
    "exp1 right": {"spread": 1.0},
    "exp2 right": {"drift": 1.0},
    "nothing relevant": {"relevance": 0.0, "spread": 1.0},
}


def with_gpboost(X, y, tasks, X_test):
    model = gpboost.GPModel(
        group_data=tasks,
        group_rand_coef_data=X,
        ind_effect_group_rand_coef=[1] * X.shape[1],
        likelihood="bernoulli_logit",
        matrix_inversion_method="cholesky",
        num_parallel_threads=1,
    )
    model.fit(y=y, X=np.column_stack([np.ones(len(X)), X]))
    prediction = model.predict(
        group_data_pred=np.zeros(len(X_test), dtype=int),
        group_rand_coef_data_pred=X_test,
        X_pred=np.column_stack([np.ones(len(X_test)), X_test]),
    )
    return prediction["mu"], np.sqrt(np.ravel(model.get_cov_pars())[1:].mean())


def with_ours(X, y, tasks, X_test):
    model = HierarchicalClassifier(0).fit(X, y, tasks)
    return model.predict_proba(X_test)[:, 1], np.sqrt(np.mean(model.slope_spread_**2))


def compare(problem):
    centre, scale = problem["X"].mean(axis=0), problem["X"].std(axis=0)
    X, X_test = ((problem[name] - centre) / scale for name in ("X", "X_test"))
    result, predictions = {}, []
    for name, method in {"ours": with_ours, "GPBoost": with_gpboost}.items():
        started = time.process_time()
        positive, result[f"spread, {name}"] = method(X, problem["y"], problem["tasks"], X_test)
        result[f"seconds, {name}"] = time.process_time() - started
        result[f"log-likelihood, {name}"] = np.log(np.where(problem["y_test"], positive, 1 - positive)).mean()
        predictions.append(positive)
    return {**result, "mean gap in probability": np.abs(np.subtract(*predictions)).mean()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--problems", type=int, default=12)
    count = parser.parse_args().problems
    with_ours(np.eye(2), [0, 1], [0, 1], np.eye(2))  # compiles
    means = {}
    for name, settings in WORLDS.items():
        problems = generate(
            SyntheticSettings(**settings), [Seeds(0, "gpboost", name, r) for r in range(count)], {}
        )
        means[name] = pd.DataFrame(map(compare, problems)).mean()
    print(pd.DataFrame(means).sort_index().to_string(float_format="%.3f"))


if __name__ == "__main__":
    main()
