"""Every job of a config."""

import platform
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from reltask.experiments.config import ROBUSTNESS, Config, Robustness
from reltask.experiments.experiment import Experiment
from reltask.experiments.layout import layout
from reltask.pipeline.fingerprints import code, digest, template_files
from reltask.pipeline.fit_jobs import FitJobs, code_of
from reltask.pipeline.jobs import STORE, Job, Publication
from reltask.problems.corpora.catalogue import CORPORA
from reltask.support.files import file_digest

_SCORE_FILES = ("replicates.csv", "provenance.json")
_TABLES = ("summary.csv", "summary.tex", "wilcoxon.csv", "regret.csv", "ranking.csv", "timings.csv")
_CALIBRATION = "calibration.csv"
_FIGURES, _SCHEMATICS, _HEAT_MAPS = (
    (f"{stem}.png", f"{stem}.pdf") for stem in ("figure", "schematic", "heatmap")
)
EXPERIMENT_FILES = (*_SCORE_FILES, *_TABLES, _CALIBRATION, *_FIGURES, *_SCHEMATICS, *_HEAT_MAPS)


class Plan:
    """`analyses` and `provenance` are by experiment, and `sweeps` by the experiment that each repeats."""

    def __init__(self, config: Config, commit: str | None = None) -> None:
        self.config = config
        self.results = config.results_dir
        self.store = self.results / STORE
        self.logs = self.store / "logs"
        self.fit_jobs = FitJobs(config)
        self.provenance = {own.name: self._provenance(own, commit) for own in config.all_experiments}
        self.analyses = {name: self._analysis(experiment) for name, experiment in config.experiments.items()}
        analyses = list(self.analyses.values())
        self.claims = self._publication(
            "judge_claims", "reltask.analysis.claims.table", analyses, "", ["claims.csv", "comparisons.csv"]
        )
        self.sweeps: dict[str, Publication] = {}
        self.robustness = self._robustness(config.robustness) if config.robustness else None
        shown = [*analyses, self.claims, *filter(None, [self.robustness])]
        self.report = self._publication(
            "write_report", "reltask.analysis.pages.results", shown, "", ["report.html"]
        )

    @property
    def publications(self) -> list[Publication]:
        overviews = filter(None, [self.robustness, self.claims, self.report])
        return [*self.analyses.values(), *self.sweeps.values(), *overviews]

    @property
    def user_files(self) -> list[Path]:
        return sorted({Path(file) for job in self.fit_jobs.fits.values() for file in job.files})

    def _provenance(self, experiment: Experiment, commit: str | None) -> dict[str, Any]:
        used = [code("reltask.analysis.experiment"), *code_of(experiment)]
        fits = self.fit_jobs.of(experiment.name)
        return {
            "experiment": experiment.name,
            "config": {"seed": self.config.seed} | experiment.as_data(),
            "commit": commit,
            "python": platform.python_version(),
            "packages": {name: version for part in used for name, version in part.packages.items()},
            "sources": {module: found for part in used for module, found in part.sources.items()},
            "corpora": {name: CORPORA[name].digest for job in fits for name in job.corpora},
            "files": {path: found for job in fits for path, found in job.files.items()},
        }

    def _analysis(self, experiment: Experiment) -> Publication:
        names = [*_SCORE_FILES, *_TABLES, *_FIGURES]
        if experiment.scoring == "classification":
            names.append(_CALIBRATION)
        if experiment.figure.schematic:
            names += _SCHEMATICS
        domains = self.provenance[experiment.name]["config"]["domains"]
        if layout(domains, experiment.figure.x).heat_map_rows(len(experiment.methods)):
            names += _HEAT_MAPS
        return self._from_scores(experiment, names)

    def _from_scores(self, experiment: Experiment, names: Sequence[str]) -> Publication:
        self.provenance[experiment.name]["outputs"] = list(names)
        # Methods and domains are dicts in the provenance, and their order shows in the results.
        details = [self.provenance[experiment.name], list(experiment.methods), list(experiment.domains)]
        receipt, fits = f"experiments/{experiment.name}", self.fit_jobs.of(experiment.name)
        return self._publication(
            receipt, "reltask.analysis.experiment", fits, experiment.name, names, details
        )

    def _robustness(self, robustness: Robustness) -> Publication:
        self.sweeps = {
            name: self._from_scores(own, _SCORE_FILES) for name, own in robustness.experiments.items()
        }
        names = ["claims.csv", "verdicts.csv", "settings.csv", "ranges.csv", *_FIGURES]
        details = [robustness.ranges, robustness.settings, robustness.ranges_used]
        module = "reltask.analysis.claims.robustness"
        return self._publication("judge_robustness", module, self.sweeps.values(), ROBUSTNESS, names, details)

    def _publication(
        self,
        receipt: str,
        module: str,
        upstream: Iterable[Job],
        folder: str,
        names: Sequence[str],
        details: Any = None,
    ) -> Publication:
        upstream = list(upstream)
        templates = {str(path): file_digest(path) for path in template_files(module)}
        return Publication(
            digest([job.key for job in upstream], code(module).digest, list(templates.values()), details),
            self.results,
            [path for job in upstream for path in job.outputs],
            [self.results / folder / name for name in names],
            code(module).sources,
            templates,
            receipt=self.store / "receipts" / f"{receipt}.json",
        )
