"""What the Snakefile calls: `prepare` while it is read, and `begin` before the first job."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

from reltask.experiments.config import load_config
from reltask.experiments.method_checks import check_method
from reltask.experiments.yaml_files import from_command_line
from reltask.pipeline.jobs import JOBS_LOCK, read_receipt
from reltask.pipeline.plan import EXPERIMENT_FILES, Plan
from reltask.support.errors import UserError
from reltask.support.locks import lock

_held_until_exit: list[IO[str]] = []


def prepare(files: Iterable[Path], command_line: Mapping[str, Any] | None, *, is_main_process: bool) -> Plan:
    """Exits with one message if the config is wrong. In a cluster job, it writes nothing."""
    # Jobs run as `python -m`, which finds a user's module in the working directory first.
    sys.path.insert(0, str(Path.cwd()))
    try:
        plan = Plan(load_config(files, from_command_line(command_line)))
        if is_main_process:
            _check_methods_yet_to_run(plan)
            for job in plan.jobs:
                job.write_ticket()
    except UserError as error:
        sys.exit(f"Error in the config: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}")
    return plan


def begin(plan: Plan, outputs_to_make: Iterable[str]) -> None:
    """Takes the results folder for this run, and removes the published files that it will replace."""
    try:
        _held_until_exit.append(lock(plan.store / "run.lock", wait=False))
    except BlockingIOError:
        sys.exit(f"Another run is writing to {plan.results}. Wait for it, or set another results_dir.")
    try:
        lock(plan.store / JOBS_LOCK, wait=False).close()
    except BlockingIOError:
        print("Waiting for the jobs that an interrupted run left running.", file=sys.stderr)
        lock(plan.store / JOBS_LOCK).close()

    folders = [plan.results, *(plan.results / name for name in plan.analyses)]
    for partial in [
        *plan.store.rglob(".*.partial"),
        *(p for f in folders for p in f.glob(".*.partial")),
    ]:
        partial.unlink(missing_ok=True)
    _retract(plan, set(map(Path, outputs_to_make)))


def _check_methods_yet_to_run(plan: Plan) -> None:
    pending = {job.arguments["batch"]["experiment"] for job in plan.fits.values() if not job.is_current()}
    for name, experiment in plan.config.experiments.items():
        if name in pending:
            for method in experiment.methods:
                check_method(experiment, method)


def _retract(plan: Plan, to_make: set[Path]) -> None:
    """Done first, so that a run that fails or is killed leaves no outdated number to be read."""
    outdated = {
        plan.results / name / file
        for name, job in plan.analyses.items()
        if job.outputs[0] in to_make
        for file in EXPERIMENT_FILES
    }
    for job in (plan.claims, plan.report):
        built_from = read_receipt(job.receipt).get("inputs", []) if job.receipt else []
        if job.outputs[0] in to_make or any(plan.results / name in outdated for name in built_from):
            outdated.add(job.outputs[0])
    for path in outdated:
        path.unlink(missing_ok=True)
