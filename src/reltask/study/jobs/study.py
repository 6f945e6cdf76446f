"""What the Snakefile holds: the config, and what happens before and after the jobs."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from reltask.study.comparison import PUBLISHED
from reltask.study.config.experiment import Experiment
from reltask.study.config.load import load_config
from reltask.study.config.method_checks import check_method, method_entry
from reltask.study.config.schema import ConfigError
from reltask.study.config.yaml_files import from_command_line
from reltask.study.jobs import hooks, keys, leftovers, ownership
from reltask.study.jobs.commit import COMMIT_VARIABLE, commit
from reltask.study.jobs.console import FewLines, findings, say
from reltask.study.jobs.files import JOBS_LOCK, STORE, result_files, users_files
from reltask.study.jobs.packing import parts
from reltask.study.usage.bytecode import check_ours_by_content, users_code_from_source
from reltask.study.usage.facts import is_current
from reltask.support.errors import UserError
from reltask.support.files import lock, read_json, remove_partial_files
from reltask.support.outputs import forget_missing, has_lost_a_file


class Study:
    """Made whenever the Snakefile is read, on compute nodes and under -n too, so that writes nothing."""

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self._lock: IO[str] | None = None
        self._checked: set[str] = set()
        sys.path.insert(0, str(Path.cwd()))  # where a user's own methods and worlds are
        os.environ["PYTHONHASHSEED"] = "0"
        if workflow.is_main_process:
            os.environ[COMMIT_VARIABLE] = commit() or ""
        self.commit = os.environ.get(COMMIT_VARIABLE) or None

        with _users_mistakes():
            files, last_overlay = hooks.overlays(workflow, config)
            self.config = load_config(files, from_command_line(last_overlay))
            self.results = hooks.adapt_to_module(workflow, self.config.results_dir)
            self._experiments = self.config.experiments | self.config.sweeps
            self._inputs = [
                *files,
                *(path for own in self._experiments.values() for path in users_files(own)),
            ]
            self._refuse_inputs_among_results()
        self.parts = {name: parts(own, self.config.jobs.get(name)) for name, own in self._experiments.items()}
        hooks.allow_spaces_in_pythons_path()
        hooks.force_when(self._is_outdated)
        hooks.before_any_job(workflow, self._begin)

    def files_read(self) -> list[str]:
        """The user's code and data in the working directory, as far as earlier runs have used them."""
        usages = [
            keys.recorded_usage(self.results, self.results / name / "replicates.csv")
            for name in self._experiments
        ]
        facts = {fact for usage in usages for fact in usage or {} if fact.startswith("file:")}
        paths = [fact.removeprefix("file:") for fact in sorted(facts)]
        return [path for path in paths if re.fullmatch(r"[^/{}][^{}]*", path) and Path(path).is_file()]

    def finish(self) -> None:
        if self._workflow.touch:
            return
        made = {Path(file) for job in hooks.our_jobs(self._workflow, to_run=False) for file in job.output}
        if others := leftovers.of_other_configs(self.results, self.config):
            say(f"Not of this run, and left as they were in {self.results}: {', '.join(others)}.")
        for line in findings(self.results, list(self.config.experiments), made):
            say(line)

    def _begin(self) -> None:
        """Takes the results folder, and removes what this run will replace."""
        if self._workflow.touch:
            say("--touch leaves outdated results outdated: reltask goes by content, not by dates.")
            return
        jobs = [job for job in hooks.our_jobs(self._workflow, to_run=True) if self._is_mine(job)]
        to_make = {Path(file) for job in jobs for file in job.output}
        published = {path for path in to_make if not path.is_relative_to(self.results / STORE)}
        with _users_mistakes():
            ownership.check(self.results, published, self._inputs)
            self._take_lock()
            remove_partial_files(self.results / STORE, recursive=True)
            self._retract(published)
            self._clear_fits([job for job in jobs if "batches" in job.params.keys()])  # noqa: SIM118
        check_ours_by_content()
        hooks.filter_console(self._workflow, FewLines())

    def _retract(self, to_make: set[Path]) -> None:
        renamed = leftovers.renamed_experiments(self.results, self.config)
        outdated = to_make | set(leftovers.outdated_exports(self.results, self.config))
        if copies := ownership.retract(self.results, outdated, self._readers(), self._inputs, renamed):
            say(f"Kept copies of {len(copies)} results that may have been edited, such as {copies[0]}.")
        for name in renamed:
            place = leftovers.retire(self.results, name)
            say(f"The config no longer has {name}, so its results move to {place}.")
        leftovers.note_origins(self.results, self.config)

    def _is_mine(self, job: Any) -> bool:
        """A workflow may use several copies of this one as modules."""
        return Path(job.log[0]).is_relative_to(self.results / STORE)

    def _is_outdated(self, job: Any) -> bool:
        if not self._is_mine(job) or keys.JobFiles.of(job).is_current():
            return False
        if (name := job.wildcards.get("experiment")) and name not in self._checked:
            self._checked.add(name)
            self._check_new_methods(self._experiments[name])
        return True

    def _check_new_methods(self, experiment: Experiment) -> None:
        """The check takes a second, so it leaves out a method that has run just as it is now."""
        folder = self.results / experiment["name"]
        usage = keys.recorded_usage(self.results, folder / "replicates.csv")
        last_run = read_json(folder / "provenance.json") if usage and is_current(usage) else None
        published = read_json(PUBLISHED / experiment["name"] / "provenance.json")
        runs = [run["config"] for run in (last_run, published) if run]
        with _users_mistakes():
            for name in experiment["methods"]:
                if method_entry(experiment, name) not in (method_entry(run, name) for run in runs):
                    check_method(experiment, name, self.config.places)

    def _readers(self) -> list[tuple[list[Path], list[Path]]]:
        """The inputs and outputs of the rules that draw on several experiments."""
        rules = [rule for rule in hooks.our_rules(self._workflow) if not rule.has_wildcards()]
        return [(list(map(Path, rule.input)), list(map(Path, rule.output))) for rule in rules]

    def _refuse_inputs_among_results(self) -> None:
        """Snakemake would only report a circle."""
        inputs = {path.resolve() for path in self._inputs}
        for name, experiment in self.config.experiments.items():
            for path in (self.results / name / file for file in result_files(experiment)):
                if path.resolve() in inputs:
                    raise UserError(f"{path} is an input, and would be overwritten. Set another results_dir.")

    def _take_lock(self) -> None:
        store = self.results / STORE
        try:
            self._lock = lock(store / "run.lock", timeout=0)
        except BlockingIOError:
            sys.exit(f"Another run is writing to {self.results}. Wait for it, or set another results_dir.")
        try:
            lock(store / JOBS_LOCK, timeout=0).close()
        except BlockingIOError:
            say("Waiting for the jobs that an interrupted run left running.")
            lock(store / JOBS_LOCK).close()

    def _clear_fits(self, jobs: list[Any]) -> None:
        """Drops an experiment's cached scores if the user forced one of its fits, or deleted one's output."""
        forced, store = hooks.forced_by_user(self._workflow), self.results / STORE
        for name in {job.wildcards.experiment for job in jobs}:
            own, folder = [job for job in jobs if job.wildcards.experiment == name], store / "fits" / name
            if forced.intersection(own) or has_lost_a_file(folder):
                shutil.rmtree(store / "scores" / name, ignore_errors=True)
            kept = self.parts[name].keys() - {job.wildcards.domains for job in own}
            dropped = [path for path in folder.glob("*.json") if path.stem not in kept]
            keys.forget(self.results, dropped)
            for path in dropped:
                path.unlink()
            forget_missing(folder)


@contextmanager
def _users_mistakes() -> Iterator[None]:
    """Ends the run with one message. Importing a user's module meanwhile leaves no bytecode beside it."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with users_code_from_source():
            yield
    except (UserError, OSError) as error:
        sys.exit(f"Error in the config: {error}" if isinstance(error, ConfigError) else f"Error: {error}")
    finally:
        sys.dont_write_bytecode = before
