"""The files that an experiment's jobs read and write."""

from pathlib import Path

from reltask.study.config.experiment import Experiment
from reltask.study.config.layout import layout
from reltask.study.problems.base import ProblemSettings
from reltask.study.problems.kinds import settings_of
from reltask.study.usage.facts import named_paths

STORE = "_store"  # under results_dir
JOBS_LOCK = "jobs.lock"  # in the store; every running job holds a share of it
SCORE_FILES = ["replicates.csv", "provenance.json"]
# Which of these an experiment has depends on its config.
OPTIONAL_FILES = ["calibration.csv", "schematic.png", "schematic.pdf", "heatmap.png", "heatmap.pdf"]

_CORPUS_FILES = {"reuters": "stems/reuters.npz", "conll2000": "corpora/conll2000.zip"}  # in the store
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


def corpus_files(results: Path, experiment: Experiment) -> dict[str, Path]:
    return {name: results / STORE / _CORPUS_FILES[name] for name in corpora_of(experiment)}


def users_files(experiment: Experiment) -> list[Path]:
    """Those that its settings and parameters name. As inputs, they may be made by a rule of the user's."""
    params = [domain["method_params"] for domain in experiment["domains"].values()]
    named = named_paths([params, [method["tune"] for method in experiment["methods"].values()]])
    declared = [path for settings in _settings(experiment) for path in settings.files()]
    return sorted({*declared, *filter(Path.is_file, named)})


def _settings(experiment: Experiment) -> list[ProblemSettings]:
    return [settings_of(experiment, domain) for domain in experiment["domains"].values()]
