"""One row of a replicates.csv, made again in Python."""

import math
import warnings
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from reltask.study.fitting.methods import fit
from reltask.study.fitting.metrics import BOUND, headline
from reltask.study.jobs.files import STORE
from reltask.study.problems.base import Problem
from reltask.study.problems.corpora.catalogue import write_archive
from reltask.study.problems.kinds import generate, settings_of
from reltask.study.upgrade import read_provenance
from reltask.study.usage.bytecode import users_code_from_source
from reltask.support.csv_files import read_csv
from reltask.support.errors import UserError, suggest
from reltask.support.files import file_digest
from reltask.support.threads import one_thread

_ROUNDING = 1e-6


class Replay(NamedTuple):
    problem: Problem  # named arrays, such as X, y, tasks, X_test and y_test; the target is task 0
    estimator: Any  # fitted
    scores: dict[str, Any]  # by column of replicates.csv


def replay(
    experiment: str, domain: str, replicate: int, method: str, results_dir: str | PathLike[str] = "results"
) -> Replay:
    """The problem behind one row of `results_dir/experiment/replicates.csv`, and its fitted estimator.

    Everything follows from the provenance.json beside that table, so the config may have changed since. Call
    it from the folder that the workflow ran in. It warns if today's code gives another score than the table.
    """
    folder = Path(results_dir, experiment)
    if not (folder / "provenance.json").exists():
        known = [path.parent.name for path in Path(results_dir).glob("*/provenance.json")]
        raise UserError(
            f"There are no results of {experiment!r} in {results_dir}. {suggest(experiment, known)}"
        )
    provenance = read_provenance(folder)
    config = provenance["config"]
    if method == BOUND:
        raise UserError(f"{BOUND!r} is not fitted. Replay any method: its problem holds the true weights.")
    for what, name in (("domain", domain), ("method", method)):
        if name not in config[f"{what}s"]:
            raise UserError(f"{experiment} has no {what} {name!r}. {suggest(name, config[f'{what}s'])}")
    if replicate not in range(config["replicates"]):
        raise UserError(f"The replicates of {experiment} are numbered 0 to {config['replicates'] - 1}.")

    own = config["domains"][domain]
    with users_code_from_source():
        settings = settings_of(config, own)
    for path in settings.files():
        recorded = provenance["files"].get(str(path))
        if not path.is_file() or recorded not in (None, file_digest(path)):
            raise UserError(f"{path} is missing here, or has changed since {experiment} was run.")
    with TemporaryDirectory() as scratch, one_thread(), users_code_from_source():
        corpora = {
            name: _archive(name, Path(results_dir), Path(scratch), experiment) for name in settings.corpora()
        }
        ((seeds, problem),) = generate(config, own, [int(replicate)], corpora)
        estimator, scores = fit(config, own, method, problem, seeds)

    metric, table = headline(config["scoring"]), read_csv(folder / "replicates.csv", ["domain", "method"])
    stored = table.set_index(["domain", "replicate", "method"])[metric].loc[domain, replicate, method]
    if not math.isclose(scores[metric], stored, abs_tol=_ROUNDING):
        warnings.warn(
            f"The table's {metric} is {stored}, but this fit gives {scores[metric]}. "
            "The code, a library or the machine has changed since the run.",
            stacklevel=2,
        )
    return Replay(problem, estimator, scores)


def _archive(name: str, results: Path, scratch: Path, experiment: str) -> Path:
    stored = results / STORE / "corpora" / f"{name}.zip"
    if stored.exists():
        return stored
    from reltask.study.problems.corpora.fetch import fetch  # slow to import

    write_archive(fetch(name, "auto", [experiment]), scratch / stored.name)
    return scratch / stored.name
