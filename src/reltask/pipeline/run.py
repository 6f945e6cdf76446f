"""One run of Snakemake. All that reltask asks of Snakemake's `workflow` object is here."""

import logging
import os
import re
import sys
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from snakemake.path_modifier import PathModifier

from reltask.experiments.config import load_config
from reltask.experiments.method_checks import check_method
from reltask.experiments.yaml_files import from_command_line
from reltask.pipeline import ownership
from reltask.pipeline.console import FewLines, findings, say
from reltask.pipeline.fingerprints import commit
from reltask.pipeline.fit_jobs import Fit
from reltask.pipeline.jobs import JOBS_LOCK, Job, Publication
from reltask.pipeline.plan import Plan
from reltask.support.errors import UserError
from reltask.support.files import read_json, remove_partial_files
from reltask.support.locks import lock

# The submitting process looks the commit up once. A node may lack git, or start after the next commit.
COMMIT_VARIABLE = "RELTASK_COMMIT"
_DEFAULT_CONFIG = "config/config.yaml"


class Run:
    """Made whenever the Snakefile is read, on compute nodes and under -n too, so that writes nothing."""

    def __init__(self, workflow: Any, module_config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self._is_module = not workflow.modifier.is_main_snakefile()
        self._lock: IO[str] | None = None
        _prepare_for_scripts()
        if workflow.is_main_process:
            os.environ[COMMIT_VARIABLE] = commit() or ""
        try:
            self.plan, config_files = self._plan(module_config)
            self._inputs = [*config_files, *self.plan.user_files]
            if workflow.is_main_process:
                _check_methods_yet_to_run(self.plan)
        except UserError as error:
            sys.exit(f"Error in the config: {error}")
        except OSError as error:
            sys.exit(f"Error: {error}")
        try:
            if workflow.is_main_process:
                ownership.check_ownership(self.plan, self._inputs)
        except (UserError, OSError) as error:
            sys.exit(f"Error: {error}")

    def inputs(self, job: Job) -> list[Path]:
        """A rule's input function. It also has Snakemake rerun the job if its outputs cannot be trusted.

        Snakemake would take any file that exists for a good one. But a published file may be of another
        config, and one in the store may be cut short.
        """
        if self._workflow.is_main_process and self._must_be_redone(job):
            self._workflow.dag.forcefiles.update(map(str, job.outputs))
        return job.inputs

    def begin(self) -> None:
        """Takes the results folder, and removes what this run will replace."""
        if self._workflow.touch:
            say("--touch leaves outdated results outdated: reltask goes by content, not by dates.")
            return
        plan, to_make = self.plan, _outputs(self._workflow.dag.needrun_jobs())
        self._take_lock()
        remove_partial_files(plan.store, recursive=True)
        for job in plan.publications:
            remove_partial_files(job.outputs[0].parent)
        if copies := ownership.adopt_earlier_results(plan):
            say(f"Kept copies of {len(copies)} results that may have been edited, such as {copies[0]}.")
        ownership.retract(plan, to_make, self._inputs)
        self._clear_store(to_make)

        settings = self._workflow.output_settings
        if not (self._is_module or settings.verbose or settings.printshellcmds):
            for handler in logging.getLogger("snakemake.logging").handlers:
                if handler.name == "DefaultStreamHandler":
                    handler.addFilter(FewLines())

    def finish(self) -> None:
        if not self._workflow.touch:
            say("\n".join(findings(self.plan)))

    def _plan(self, module_config: Mapping[str, Any]) -> tuple[Plan, list[Path]]:
        """reltask reads the YAML itself: Snakemake's merge cannot remove a key, and respells some."""
        workflow = self._workflow
        if not self._is_module:
            files = [Path(workflow.basedir, _DEFAULT_CONFIG), *workflow.overwrite_configfiles]
            config = load_config(files, from_command_line(workflow.config_settings.config))
        else:
            files = [Path(workflow.sourcecache.get_path(workflow.current_basedir.join(_DEFAULT_CONFIG)))]
            config = load_config(files, from_command_line(module_config))
            # A module's `prefix` moves results_dir as a whole, where the jobs can see it.
            moved = workflow.modifier.path_modifier.replace_prefix(f"{config.results_dir}/")
            config = replace(config, results_dir=Path(moved))
            workflow.modifier.path_modifier = PathModifier(None, None, workflow)
        return Plan(config, os.environ.get(COMMIT_VARIABLE) or None), files

    def _must_be_redone(self, job: Job) -> bool:
        if isinstance(job, Publication):
            return not job.is_current()
        (output,) = job.outputs
        if not output.exists():
            return False
        if isinstance(job, Fit):  # large, so read only if something is about to use it
            return job.experiment in self._outdated_experiments and read_json(output) is None
        return not zipfile.is_zipfile(output)

    @cached_property
    def _outdated_experiments(self) -> set[str]:
        jobs = [*self.plan.analyses.values(), *self.plan.sweeps.values()]
        return {job.name(job.outputs[0].parent) for job in jobs if not job.is_current()}

    def _take_lock(self) -> None:
        store = self.plan.store
        try:
            self._lock = lock(store / "run.lock", wait=False)
        except BlockingIOError:
            sys.exit(f"Another run is writing to {store.parent}. Wait for it, or set another results_dir.")
        try:
            lock(store / JOBS_LOCK, wait=False).close()
        except BlockingIOError:
            say("Waiting for the jobs that an interrupted run left running.")
            lock(store / JOBS_LOCK).close()

    def _clear_store(self, to_make: set[Path]) -> None:
        """Drops the scores that the user asked to have refitted, and the outputs of earlier packings."""
        fits, forced = self.plan.fit_jobs.fits.values(), self._forced_by_user() & to_make
        for job in fits:
            if job.outputs[0] in forced:
                for batch in job.batches:
                    batch.cache.unlink(missing_ok=True)
        planned = {job.outputs[0] for job in fits}
        for folder in {path.parent for path in planned & to_make}:
            for path in set(folder.glob("*.json")) - planned:
                path.unlink()

    def _forced_by_user(self) -> set[Path]:
        """With all that lies downstream. The DAG's own list also has what is only outdated or unfinished."""
        dag, settings = self._workflow.dag, self._workflow.dag_settings
        named = {Path(file).absolute() for file in settings.forcerun}
        if settings.forcetargets:
            named |= {Path(file).absolute() for file in settings.targets}
        forced = [
            job
            for job in dag.needrun_jobs()
            if job.rule in dag.forcerules or any(Path(file).absolute() in named for file in job.output)
        ]
        return _outputs(dag.bfs(dag.depending, *forced))


def _prepare_for_scripts() -> None:
    sys.path.insert(0, str(Path.cwd()))  # where a user's own methods are
    os.environ["PYTHONHASHSEED"] = "0"
    # Snakemake pastes this into the shell command of a script as it is, which a space in it would break.
    if Path(sys.executable).exists():
        sys.executable = re.sub(r"([^\w/.+@:,=-])", r"\\\1", sys.executable)


def _check_methods_yet_to_run(plan: Plan) -> None:
    pending = {job.experiment for job in plan.fit_jobs.fits.values() if not job.outputs[0].exists()}
    # Importing a user's module must not leave bytecode beside it.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        for experiment in plan.config.all_experiments:
            if experiment.name in pending:
                for method in experiment.methods:
                    check_method(experiment, method)
    finally:
        sys.dont_write_bytecode = before


def _outputs(jobs: Iterable[Any]) -> set[Path]:
    return {Path(file) for job in jobs for file in job.output}
