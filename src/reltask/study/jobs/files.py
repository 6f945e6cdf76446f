"""The files that an experiment's jobs read and write."""

from pathlib import Path

from reltask.study.config.experiment import Experiment
from reltask.study.config.layout import layout
from reltask.study.jobs.fingerprints import code_of
from reltask.study.problems.base import ProblemSettings
from reltask.study.problems.kinds import settings_of
from reltask.support.sources import source_path

STORE = "_store"  # under results_dir
JOBS_LOCK = "jobs.lock"  # in the store; every running job holds a share of it
SCORE_FILES = ["replicates.csv", "provenance.json"]
# Which of these an experiment has depends on its config.
OPTIONAL_FILES = ["calibration.csv", "schematic.png", "schematic.pdf", "heatmap.png", "heatmap.pdf"]

_TABLES = ["summary.csv", "summary.tex", "wilcoxon.csv", "overall.csv", "regret.csv", "ranking.csv"]
_FIGURES = ["figure.png", "figure.pdf", "overall.png", "overall.pdf"]
# The experiments that each of the paper's figures shows.
PAPER_FIGURES = {"figure1": ["exp1"], "figure2": ["exp2", "exp2_ample"], "figure3": ["exp3"]}
PAPER_METHODS = {"rsm": "RSM", "tcm": "TCM", "single_task": "single-task", "all_together": "all together"}
PAPER_DOMAINS = [f"d{number:02}" for number in range(1, 11)]


def result_files(experiment: Experiment) -> list[str]:
    has = {
        "calibration": experiment["scoring"] == "classification",
        "schematic": experiment["figure"]["schematic"],
        "heatmap": layout(experiment).heat_map_rows(len(experiment["methods"])),
    }
    optional = [name for name in OPTIONAL_FILES if has[Path(name).stem]]
    return [*SCORE_FILES, *_TABLES, "timings.csv", *_FIGURES, *optional]


def paper_figures(experiments: dict[str, Experiment]) -> dict[str, list[str]]:
    """Those of PAPER_FIGURES whose experiments are there, with the paper's kind, methods and domains."""

    def is_the_papers(name: str) -> bool:
        own = experiments.get(name)
        return (
            own is not None
            and own["kind"] == ("reuters" if name == "exp3" else "synthetic")
            and any(method in own["methods"] for method in PAPER_METHODS)
            and any(domain in own["domains"] for domain in PAPER_DOMAINS)
        )

    return {figure: names for figure, names in PAPER_FIGURES.items() if all(map(is_the_papers, names))}


def corpora_of(experiment: Experiment) -> list[str]:
    return sorted({name for settings in _settings(experiment) for name in settings.corpora()})


def tables_of(experiment: Experiment) -> list[Path]:
    """The user's own data."""
    return sorted({path for settings in _settings(experiment) for path in settings.files()})


def modules_of(experiment: Experiment) -> list[Path]:
    """The user's own code, where it lies in the working directory."""
    names = code_of(experiment).sources
    paths = filter(None, (source_path(name) for name in names if name.partition(".")[0] != "reltask"))
    return [path.relative_to(Path.cwd()) for path in paths if path.is_relative_to(Path.cwd())]


def _settings(experiment: Experiment) -> list[ProblemSettings]:
    return [settings_of(experiment, domain) for domain in experiment["domains"].values()]
