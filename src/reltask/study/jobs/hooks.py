"""What reltask asks of Snakemake's internals, each with the documented behaviour that needs it."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from snakemake.dag import DAG
from snakemake.path_modifier import PathModifier
from snakemake.scheduling.job_scheduler import JobScheduler

from reltask.study.jobs.keys import OURS


def default_config(workflow: Any) -> str:
    """It lies beside our Snakefile, wherever that is when it serves as a module."""
    return str(workflow.current_basedir.join("config/config.yaml"))


def overlays(workflow: Any, config: Mapping[str, Any]) -> tuple[list[Path], Mapping[str, Any]]:
    """The config's files, and its last overlay. Snakemake's merge cannot remove a key, and respells some."""
    if not workflow.modifier.is_main_snakefile():
        default = workflow.sourcecache.get_path(workflow.current_basedir.join("config/config.yaml"))
        return [Path(default)], config
    given = dict(workflow.config_settings.config)
    for argument in workflow.config_settings.config_args or []:
        key, _, text = argument.partition("=")
        if type(given.get(key)) in (int, float):  # 1.10 would be 1.1
            given[key] = text
    return [Path(default_config(workflow)), *workflow.overwrite_configfiles], given


def adapt_to_module(workflow: Any, results: Path) -> Path:
    """A module's `prefix` moves results_dir and not the user's tables."""
    if workflow.modifier.is_main_snakefile():
        return results
    moved = workflow.modifier.path_modifier.replace_prefix(f"{results}/")
    workflow.modifier.path_modifier = PathModifier(None, None, workflow)
    return Path(moved)


def before_any_job(workflow: Any, prepare: Callable[[], None]) -> None:
    """No file of a user's is overwritten. A parent's `onstart` or --no-hooks would switch ours off."""
    schedule = JobScheduler.schedule

    def prepared(scheduler: Any) -> Any:
        if scheduler.workflow is workflow and workflow.is_main_process and not workflow.dryrun:
            prepare()
        return schedule(scheduler)

    JobScheduler.schedule = prepared


def force_when(is_outdated: Callable[[Any], bool]) -> None:
    """Results are right after a kill or the loss of `.snakemake/`, when any file would pass as good."""
    update_needrun = DAG.update_needrun
    seen: set[Any] = set()

    async def forcing_ours(dag: Any, *arguments: Any, **keywords: Any) -> None:
        for job in _ours(set(dag.jobs) - seen) if dag.workflow.is_main_process else []:
            if is_outdated(job):
                dag.forcefiles.update(job.output)
        seen.update(dag.jobs)
        await update_needrun(dag, *arguments, **keywords)

    DAG.update_needrun = forcing_ours


def our_jobs(workflow: Any, *, to_run: bool) -> list[Any]:
    return _ours(workflow.dag.needrun_jobs() if to_run else workflow.dag.jobs)


def our_rules(workflow: Any) -> list[Any]:
    """A run for one experiment also removes the report that showed it, which is not among its jobs."""
    return _ours(workflow.rules)


def forced_by_user(workflow: Any) -> set[Any]:
    """`--forcerun` and `--forceall` refit. The DAG's own list also has what is only outdated."""
    dag, settings = workflow.dag, workflow.dag_settings
    files = [*settings.forcerun, *(settings.targets if settings.forcetargets else [])]
    named = {Path(file).absolute() for file in files}
    forced = [
        job
        for job in dag.needrun_jobs()
        if job.rule in dag.forcerules or any(Path(file).absolute() in named for file in job.output)
    ]
    return set(dag.bfs(dag.depending, *forced))


def filter_console(workflow: Any, line_filter: logging.Filter) -> None:
    """A run prints a few lines, unless it is verbose."""
    settings = workflow.output_settings
    if workflow.modifier.is_main_snakefile() and not (settings.verbose or settings.printshellcmds):
        for handler in logging.getLogger("snakemake.logging").handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(line_filter)


def allow_spaces_in_pythons_path() -> None:
    """Snakemake pastes it into the shell command of a script as it is."""
    if Path(sys.executable).exists():
        sys.executable = re.sub(r"([^\w/.+@:,=-])", r"\\\1", sys.executable)


def _ours(jobs_or_rules: Iterable[Any]) -> list[Any]:
    return [own for own in jobs_or_rules if own.params.get("marker") == OURS]
