"""Learning from relevant tasks only. Edit config/config.yaml, or overlay it with --configfile."""

import sys
from pathlib import Path

from reltask.pipeline.run import begin, prepare

# reltask reads the YAML itself, since Snakemake's merge cannot remove a key and changes how some are spelled.
plan = prepare(
    [Path(workflow.basedir, "config/config.yaml"), *workflow.overwrite_configfiles],
    workflow.config_settings.config,
    is_main_process=workflow.is_main_process,
)
PYTHON = sys.executable
RUN_TICKET = "PYTHONHASHSEED=0 {PYTHON:q} -m reltask.cli.jobs {input.ticket:q}"


report: "workflow/report/workflow.rst"


onstart:
    begin(plan, [path for job in workflow.dag.needrun_jobs() for path in job.output])


rule all:
    input:
        plan.report.outputs,


rule tables:
    input:
        [job.outputs for job in plan.analyses.values()],
    message:
        "Every experiment's tables and figures are ready"


include: "workflow/rules/corpora.smk"
include: "workflow/rules/problems.smk"
include: "workflow/rules/fits.smk"
include: "workflow/rules/analysis.smk"
