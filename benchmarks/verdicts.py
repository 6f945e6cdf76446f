"""How far the verdict of `reltask fit` can be trusted.

python benchmarks/verdicts.py coverage|noise|seeds [--problems N] [--seed N]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from reltask import fit_table
from reltask.evaluation.splits import item_folds
from reltask.study.problems.seeds import Seeds
from reltask.study.problems.synthetic import Settings, generate
from reltask.tables.answers.baselines import Baseline, best_strength
from reltask.tables.answers.validation import cross_validate
from reltask.tables.answers.verdicts import HELPED, HURT
from reltask.tables.fitter import Fitter
from reltask.tables.options import FitOptions
from reltask.tables.reading.dataset import read_dataset

WORLDS = {
    "nothing relevant": {"relevance": 0.0, "spread": 1.0},
    "half relevant": {"relevance": 0.5, "spread": 1.0},
    "near, and noisy": {"relevance": 1.0, "deviation": 0.5, "weight_norm": 1.5},
}


def gains(problem: dict[str, np.ndarray]) -> dict[str, object]:
    """The gain that cross-validation found, and the one that models of the folds' size have on fresh rows."""
    truth = problem["y_test"]
    frame = pd.DataFrame(np.r_[problem["X"], problem["X_test"]]).add_prefix("x")
    frame = frame.assign(task=np.r_[problem["tasks"], 0 * truth], label=[*problem["y"], *[None] * len(truth)])
    options = FitOptions(target="0")
    dataset = read_dataset(frame, options)
    fitter, baseline = Fitter(dataset, options, tqdm(total=0, disable=True)), Baseline(dataset)
    found = cross_validate(fitter, baseline, 0).gains[0]

    own, fresh = dataset.labelled_rows(0), np.arange(len(problem["y"]), len(frame))
    fitted = fitter.fit(np.flatnonzero(dataset.tasks != 0))
    ours, alone = [], []
    for held_out in item_folds(dataset.items, own, options.folds, np.random.default_rng(1)):
        train = own[~held_out[own]]
        adapted = fitted.estimator.adapt(fitted.encode(dataset.features, train), dataset.labels[train])
        ours.append(adapted.predict_log_proba(fitted.encode(dataset.features, fresh)))
        alone.append(baseline.log_proba(train, fresh))
    alone = np.stack(alone, axis=1)
    differences = np.array(ours) - alone[best_strength(alone, truth)]
    return vars(found) | {"fresh": differences[:, np.arange(len(truth)), truth].mean()}


def coverage(problems: int, seed: int) -> pd.DataFrame:
    rows = []
    for world, changes in WORLDS.items():
        for size in (15, 50):
            settings = Settings(target_rows=size, tasks=6, source_rows=60, **changes)
            seeds = [Seeds(seed, world, str(size), number) for number in range(problems)]
            rows += [gains(own) | {"world": world, "rows": size} for own in generate(settings, seeds, {})]
    table = pd.DataFrame(rows).dropna()
    table["covered"] = table["fresh"].between(table["low"], table["high"])
    table["decided"] = table["verdict"].isin([HELPED, HURT])
    table["wrong"] = table["verdict"] == np.where(table["fresh"] > 0, HURT, HELPED)
    shares = ["covered", "decided", "wrong"]
    print(table.groupby(["world", "rows"])[shares].mean().round(2))
    print(f"All {len(table)} problems:", table[shares].mean().round(3).to_dict())
    return table


def noise(problems: int, seed: int) -> None:
    """Labels that nothing predicts, in tables of many shapes."""
    rng, verdicts, stand_ins, told = np.random.default_rng(seed), Counter(), Counter(), 0
    for _ in range(problems):
        sizes = [rng.choice([15, 30, 60]), *[rng.choice([60, 120])] * rng.integers(3, 8)]
        frame = pd.DataFrame(rng.standard_normal((sum(sizes), rng.choice([2, 5, 15])))).add_prefix("x")
        labels = rng.random(len(frame)) < rng.choice([0.25, 0.5])
        result = fit_table(frame.assign(task=np.repeat(range(len(sizes)), sizes), label=labels), target=0)
        verdicts[result.verdict] += 1
        stand_ins["transfer helped them" in str(result)] += len(result.stand_ins) > 0
        told += (result.sources["likeness"] != "cannot tell").any()
    print(f"{problems} tables of noise: {dict(verdicts)}.")
    print(f"Stand-ins were said to be helped in {stand_ins[True]} of {stand_ins.total()}.")
    print(f"Some source was called like or unlike the target in {told}.")


def seeds(problems: int, seed: int) -> None:
    example = Path(__file__).parents[1] / "examples/clinics.csv"
    columns = {"task": "clinic", "label": "readmitted", "item": "patient", "target": "harbour"}
    for own in range(seed, seed + problems):
        comparison = fit_table(example, **columns, seed=own).comparison
        found, right = comparison.iloc[1], (60 * comparison["accuracy"][:2]).round().tolist()
        print(
            f"Seed {own}: {found.gain:.3f} ({found.gain_low:.3f} to {found.gain_high:.3f}), "
            f"{found.verdict}, right {right}"
        )


if __name__ == "__main__":
    checks = {"coverage": coverage, "noise": noise, "seeds": seeds}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--problems", type=int, default=10, help="for coverage, of each world and size")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    checks[arguments.check](arguments.problems, arguments.seed)
