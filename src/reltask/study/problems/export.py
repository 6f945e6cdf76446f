"""A domain's problems as CSV files, for use in R or anywhere else."""

import gzip
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from reltask.study.config.experiment import Experiment
from reltask.study.problems.base import Problem, problem_digest
from reltask.study.problems.kinds import KINDS, generate, settings_of
from reltask.study.problems.synthetic import SyntheticSettings, class_weights
from reltask.support.arrays import Matrix
from reltask.support.csv_files import to_csv
from reltask.support.errors import UserError

MAX_CELLS = 10**8  # of one file, in which sparse features count with their zeros


def export_problems(
    experiment: Experiment, corpora: Mapping[str, Path], path: Path, weights: Path | None = None
) -> None:
    """`experiment` has one domain. `weights` gets the true weights."""
    ((name, domain),) = experiment["domains"].items()
    problems, cells = [], 0
    for _, problem in generate(experiment, domain, range(experiment["replicates"]), corpora):
        problems.append(problem)
        cells += sum(np.prod(problem[part].shape) for part in ("X", "X_test") if part in problem)
        if cells > MAX_CELLS:
            raise UserError(f"The problems of {name} hold more than the limit of {MAX_CELLS:,} numbers.")
    if experiment["kind"] not in KINDS:
        ((_, again),) = generate(experiment, domain, [0], corpora)
        if problem_digest(again) != problem_digest(problems[0]):
            raise UserError(
                f"{experiment['kind']} gives another problem each time, so a file would not hold those "
                "that were scored. Let it draw from its `rng` alone."
            )

    width = max(problem["X"].shape[1] if "X" in problem else 0 for problem in problems)
    with path.open("wb") as file, gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
        for replicate, problem in enumerate(problems):
            table = _rows(problem, width) if "X" in problem else _tokens(problem)
            table.insert(0, "replicate", replicate)
            text = to_csv(table)
            packed.write((text.partition("\n")[2] if replicate else text).encode())
    if weights:
        settings = settings_of(experiment, domain)
        assert isinstance(settings, SyntheticSettings)
        tables = [_weights(settings, problem, replicate) for replicate, problem in enumerate(problems)]
        weights.write_text(to_csv(pd.concat(tables)), encoding="utf-8", newline="")


def _rows(problem: Problem, width: int) -> pd.DataFrame:
    """A table's replicates may differ in their number of features. The rest of `width` is left empty."""
    n_train, n_test = len(problem["y"]), len(problem["y_test"])
    relevant = np.full(n_train + n_test, np.nan)
    if "relevant" in problem:
        relevant = np.concatenate([problem["relevant"] != 0, np.ones(n_test)])
    about = {
        "split": np.repeat(["train", "test"], [n_train, n_test]),
        "task": np.concatenate([problem["tasks"], np.zeros(n_test, dtype=int)]),
        "label": np.concatenate([problem["y"], problem["y_test"]]),
        "relevant": pd.array(relevant, dtype="Int8"),
    }
    features = pd.DataFrame(np.vstack([_dense(problem["X"]), _dense(problem["X_test"])]), dtype=float)
    features = features.reindex(columns=range(width)).rename(columns=lambda column: f"x{column + 1}")
    return pd.concat([pd.DataFrame(about), features], axis=1)


def _dense(inputs: Matrix) -> Matrix:
    return inputs.toarray() if sparse.issparse(inputs) else inputs


def _tokens(problem: Problem) -> pd.DataFrame:
    rows = [
        (split, number, *token)
        for split in ("train", "test")
        for number, sentence in enumerate(problem[split])
        for token in sentence
    ]
    labels = [f"label{task}" for task in range(1, len(rows[0]) - 2)]
    return pd.DataFrame(rows, columns=["split", "sentence", "word", *labels])


def _weights(settings: SyntheticSettings, problem: Problem, replicate: int) -> pd.DataFrame:
    """A label's logit is intercept + w . x. Of two labels, only the second has a row: the first's is zero."""
    rows = []
    for task, components in enumerate(problem["weights"]):
        is_flipped = int(task in problem["flipped"])
        for component, weights in enumerate(components, 1):
            if settings.classes == 2:
                sign = -1 if is_flipped else 1
                by_label = {1: sign * np.append(problem["intercept"], weights) + 0.0}
            else:
                shifted = np.roll(class_weights(settings, weights).T, is_flipped, axis=0)
                by_label = dict(enumerate(np.pad(shifted, [(0, 0), (1, 0)])))
            rows += [(replicate, task, component, label, *values) for label, values in by_label.items()]
    names = [f"w{feature}" for feature in range(1, settings.features + 1)]
    return pd.DataFrame(rows, columns=["replicate", "task", "component", "label", "intercept", *names])
