"""Every job of a config."""

import platform
import re
from functools import cache
from pathlib import Path
from typing import Any

from reltask.experiments.config import Config, Experiment
from reltask.pipeline.fingerprints import Code, code, commit, digest, estimator_module, template_files
from reltask.pipeline.jobs import Job
from reltask.problems.corpora.catalogue import CORPORA
from reltask.support.files import file_digest

TABLES = ("replicates.csv", "summary.csv", "wilcoxon.csv", "regret.csv")
FIGURES = ("figure.png", "figure.pdf")
SCHEMATICS = ("schematic.png", "schematic.pdf")
CALIBRATION = "calibration.csv"
EXPERIMENT_FILES = (*TABLES, CALIBRATION, *FIGURES, *SCHEMATICS, "timings.csv", "provenance.json")

_CELLS_PER_JOB = 10**7  # so that large problems spread over the cores


class Plan:
    """`corpora`, `problems` and `fits` are by the rule's wildcard, and `analyses` by experiment."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.results = config.results_dir
        self.store = self.results / "_store"
        self.corpora: dict[str, Job] = {}
        self.problems: dict[str, Job] = {}
        self.fits: dict[str, Job] = {}
        self._file_digest = cache(file_digest)
        self._commit = commit()
        self.analyses = {name: self._analysis(experiment) for name, experiment in config.experiments.items()}

        analyses = list(self.analyses.values())
        self.claims = self._overview("judge_claims", "reltask.analysis.claims.table", analyses, "claims.csv")
        self.report = self._overview(
            "write_report", "reltask.analysis.pages.results", [*analyses, self.claims], "report.html"
        )

    @property
    def published(self) -> list[Job]:
        return [*self.analyses.values(), self.claims, self.report]

    @property
    def jobs(self) -> list[Job]:
        return [*self.corpora.values(), *self.problems.values(), *self.fits.values(), *self.published]

    def _corpus(self, name: str, experiment: str) -> Path:
        wildcard = f"{name}-{CORPORA[name].digest[:24]}"
        if wildcard not in self.corpora:
            output = self.store / "corpora" / f"{wildcard}.zip"
            arguments = {
                "name": name,
                "source": self.config.corpus_source,
                "experiments": [],
                "output": output,
            }
            self.corpora[wildcard] = Job("fetch_corpus", wildcard, self.store, arguments, [], [output])
        job = self.corpora[wildcard]
        job.arguments["experiments"] = sorted({*job.arguments["experiments"], experiment})
        return job.outputs[0]

    def _domain(self, experiment: Experiment, name: str) -> list[tuple[Job, Job]]:
        """The jobs that generate and fit each batch of the domain's replicates."""
        domain = experiment.domains[name]
        settings = domain.settings
        corpora = {corpus: self._corpus(corpus, experiment.name) for corpus in settings.corpora()}
        files = {str(path): self._file_digest(path) for path in settings.files().values()}
        generator = _generator_code(experiment)
        identity = {"seed": self.config.seed, "experiment": experiment.name, "domain": name}
        recipe = identity | {"kind": experiment.kind, "settings": settings.model_dump(mode="json")}
        domain_key = digest(recipe, [path.name for path in corpora.values()], files, generator.digest)

        methods: dict[str, dict[str, Any]] = {}
        method_keys: dict[str, str] = {}
        sources: dict[str, str] = {}
        for method, section in experiment.methods.items():
            fitter = _fitter_code(experiment, method)
            methods[method] = {
                "estimator": section.estimator,
                "params": domain.params[method],
                "defaults": settings.method_defaults(),
                "rows": section.rows,
            }
            method_keys[method] = digest(methods[method], fitter.digest)
            sources |= fitter.sources

        size = max(1, min(settings.replicates_per_job, _CELLS_PER_JOB // max(1, settings.cells())))
        batches = []
        for first in range(0, experiment.replicates, size):
            replicates = [first, min(first + size, experiment.replicates)]
            folder = f"{experiment.name}/{_folder_name(name)}/{first}"

            key = digest(domain_key, replicates)
            problems = self.store / "problems" / folder / f"{key}.npz"
            arguments = {"batch": recipe | {"replicates": replicates}, "corpora": corpora, "output": problems}
            generate = Job(
                "generate_problems",
                key,
                self.store,
                arguments,
                [*corpora.values()],
                [problems],
                generator.sources,
                files,
            )
            self.problems[f"{folder}/{key}"] = generate

            key = digest(key, method_keys)
            scores = self.store / "fits" / folder / f"{key}.json"
            caches = self.store / "scores" / folder / domain_key
            arguments = {
                "batch": identity | {"replicates": replicates, "scoring": experiment.scoring},
                "methods": {
                    method: methods[method] | {"cache": caches / f"{method_keys[method]}.json"}
                    for method in methods
                },
                "problems": problems,
                "output": scores,
            }
            fit = Job("fit_methods", key, self.store, arguments, [problems], [scores], sources)
            self.fits[f"{folder}/{key}"] = fit
            batches.append((generate, fit))
        return batches

    def _analysis(self, experiment: Experiment) -> Job:
        domains = {name: self._domain(experiment, name) for name in experiment.domains}
        fits = {name: [fit.outputs[0] for _, fit in batches] for name, batches in domains.items()}
        analyser = code("reltask.analysis.experiment")
        used = [
            analyser,
            _generator_code(experiment),
            *(_fitter_code(experiment, m) for m in experiment.methods),
        ]
        provenance = {
            "experiment": experiment.name,
            "config": {"seed": self.config.seed} | experiment.as_data(),
            "commit": self._commit,
            "python": platform.python_version(),
            "packages": {name: version for part in used for name, version in part.packages.items()},
            "sources": {module: found for part in used for module, found in part.sources.items()},
            "corpora": {
                name: CORPORA[name].digest
                for domain in experiment.domains.values()
                for name in domain.settings.corpora()
            },
            "files": {
                path: found for batches in domains.values() for path, found in batches[0][0].files.items()
            },
        }

        left_out: set[str] = set() if experiment.scoring == "classification" else {CALIBRATION}
        schematic = {}
        if experiment.figure.schematic:
            names = list(domains)
            shown = (names[0], names[len(names) // 2], names[-1])
            schematic = {name: domains[name][0][0].outputs[0] for name in shown}
        else:
            left_out.update(SCHEMATICS)

        folder = self.results / experiment.name
        inputs = [*(path for paths in fits.values() for path in paths), *schematic.values()]
        # Methods are a dict in the provenance, and their order sets that of the figure's legend.
        key = digest(provenance, list(experiment.methods), [path.name for path in inputs], analyser.digest)
        return Job(
            "analyse_experiment",
            key,
            self.store,
            {"provenance": provenance, "fits": fits, "schematic": schematic, "folder": folder},
            inputs,
            [folder / name for name in EXPERIMENT_FILES if name not in left_out],
            analyser.sources,
            receipt=self.store / "receipts" / "experiments" / f"{experiment.name}.json",
        )

    def _overview(self, stage: str, module: str, upstream: list[Job], name: str) -> Job:
        output = self.results / name
        templates = {str(path): file_digest(path) for path in template_files(module)}
        return Job(
            stage,
            digest(stage, [job.key for job in upstream], code(module).digest, list(templates.values())),
            self.store,
            {"results_dir": self.results, "experiments": list(self.analyses), "output": output},
            [path for job in upstream for path in job.outputs],
            [output],
            code(module).sources,
            templates,
            receipt=self.store / "receipts" / f"{stage}.json",
        )


def _generator_code(experiment: Experiment) -> Code:
    return code("reltask.experiments.generating", f"reltask.problems.{experiment.kind}")


def _fitter_code(experiment: Experiment, method: str) -> Code:
    return code(
        "reltask.experiments.fitting",
        f"reltask.experiments.scoring.{experiment.scoring}",
        estimator_module(experiment.methods[method].estimator),
    )


def _folder_name(domain: str) -> str:
    """A domain's name is any text, so only a plain one is used in a path as it is."""
    if re.fullmatch("[a-z0-9_]{1,40}", domain):
        return domain
    return f"{re.sub('[^A-Za-z0-9]+', '_', domain)[:30]}-{digest(domain)[:12]}"
