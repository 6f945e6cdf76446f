"""Learning from relevant tasks only. Edit config/config.yaml, or overlay it with --configfile."""

from reltask.pipeline.run import COMMIT_VARIABLE, Run

this_run = Run(workflow, config)
plan = this_run.plan


envvars:
    COMMIT_VARIABLE,


report: "workflow/report/workflow.rst"


onstart:
    this_run.begin()


onsuccess:
    this_run.finish()


rule all:
    input:
        plan.report.outputs,


rule tables:
    input:
        [job.outputs for job in plan.analyses.values()],


include: "workflow/rules/corpora.smk"
include: "workflow/rules/fits.smk"
include: "workflow/rules/analysis.smk"
include: "workflow/rules/robustness.smk"
