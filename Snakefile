"""Learning from relevant tasks only. Edit config/config.yaml, or overlay it with --configfile.

A job runs again when its `params` or the contents of its inputs change, and so does one of a rule that you add. Ours
also record the code and files that they use, and run again when one of those changes.
"""

from reltask.study.jobs.commit import COMMIT_VARIABLE
from reltask.study.jobs.exports import export_inputs, export_params, export_suffixes, exported_domain
from reltask.study.jobs.files import SCORE_FILES, corpora_of, corpus_files, paper_figures, result_files, users_files
from reltask.study.jobs.hooks import default_config
from reltask.study.jobs.keys import OURS
from reltask.study.jobs.study import Study
from reltask.study.problems.corpora.catalogue import Download


configfile: default_config(workflow)


study = Study(workflow, config)
EXPERIMENTS = study.config.experiments
RESULTS = study.results
STORE = RESULTS / "_store"
TABLES = [RESULTS / name / file for name, experiment in EXPERIMENTS.items() for file in result_files(experiment)]


envvars:
    COMMIT_VARIABLE,


report: "workflow/report/workflow.rst"


onsuccess:
    study.finish()


rule all:
    input:
        RESULTS / "report.html",
        study.files_read(),  # so that --archive packs them


rule tables:
    input:
        TABLES,


include: "workflow/rules/common.smk"
include: "workflow/rules/corpora.smk"
include: "workflow/rules/fits.smk"
include: "workflow/rules/problems.smk"
include: "workflow/rules/robustness.smk"
include: "workflow/rules/analysis.smk"
