"""Learning from relevant tasks only. Edit config/config.yaml, or overlay it with --configfile.

Every rule has its source as the parameter `code`. It runs again when its `params` or the contents of its inputs
change, and so do rules that you add.
"""

from reltask.study.jobs.files import SCORE_FILES, corpora_of, modules_of, paper_figures, result_files, tables_of
from reltask.study.jobs.fingerprints import code, code_of
from reltask.study.jobs.hooks import default_config
from reltask.study.jobs.study import COMMIT_VARIABLE, Study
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


onstart:
    study.begin()


onsuccess:
    study.finish()


rule all:
    input:
        RESULTS / "report.html",


rule tables:
    input:
        TABLES,


include: "workflow/rules/common.smk"
include: "workflow/rules/corpora.smk"
include: "workflow/rules/fits.smk"
include: "workflow/rules/robustness.smk"
include: "workflow/rules/analysis.smk"
