"""The jobs that get the corpora and fit the methods. All their outputs are in the store."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from reltask.experiments.batches import Batch, Method, Recipe
from reltask.experiments.config import Config
from reltask.experiments.experiment import Experiment
from reltask.pipeline.fingerprints import Code, code, digest, estimator_module
from reltask.pipeline.jobs import STORE, Job
from reltask.pipeline.packing import batch_size, cost, pack
from reltask.problems.corpora.catalogue import CORPORA
from reltask.support.files import file_digest


@dataclass(frozen=True, kw_only=True)
class Download(Job):
    corpus: str
    experiments: list[str]  # those that need it


@dataclass(frozen=True, kw_only=True)
class Fit(Job):
    experiment: str
    batches: list[Batch]
    corpora: dict[str, Path]


class FitJobs:
    """`downloads`, `stemmings` and `fits` are by their rule's wildcard."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._store = config.results_dir / STORE
        self._file_digest = cache(file_digest)
        self.downloads: dict[str, Download] = {}
        self.stemmings: dict[str, Job] = {}
        self.fits: dict[str, Fit] = {}
        for experiment in config.all_experiments:
            self._add_experiment(experiment)

    def of(self, experiment: str) -> list[Fit]:
        return [job for job in self.fits.values() if job.experiment == experiment]

    def _add_experiment(self, experiment: Experiment) -> None:
        sharing: dict[str, list[str]] = {}
        for name, domain in experiment.domains.items():
            sharing.setdefault(domain.problems, []).append(name)
        batches, costs = [], []
        for names in sharing.values():
            for batch in self._batches(experiment, names):
                batches.append(batch)
                costs.append(cost(batch, experiment.domains[names[0]].settings))

        sources = {module: found for part in code_of(experiment) for module, found in part.sources.items()}
        for packed in pack(batches, costs, self._config.jobs.get(experiment.name)):
            used = [experiment.domains[next(iter(batch.domains))].settings for batch in packed]
            corpora = {name: self._corpus(name, experiment) for own in used for name in own.corpora()}
            key = digest(
                [(own.cache.name, own.replicates.stop, own.scoring_key, own.domains) for own in packed]
            )
            self.fits[f"{experiment.name}/{key}"] = Fit(
                key,
                self._config.results_dir,
                list(corpora.values()),
                [self._store / "fits" / experiment.name / f"{key}.json"],
                sources,
                {str(path): self._file_digest(path) for own in used for path in own.files().values()},
                experiment=experiment.name,
                batches=packed,
                corpora=corpora,
            )

    def _batches(self, experiment: Experiment, names: list[str]) -> list[Batch]:
        """`names` are domains with the same problems."""
        first = experiment.domains[names[0]]
        settings = first.settings
        recipe = Recipe(
            self._config.seed,
            experiment.name,
            first.problems,
            experiment.kind,
            settings.model_dump(mode="json"),
        )
        problems_key = digest(
            asdict(recipe),
            [self._corpus(name, experiment).name for name in settings.corpora()],
            [self._file_digest(path) for path in settings.files().values()],
            _generator_code(experiment).digest,
        )
        methods: dict[str, Method] = {}
        domains: dict[str, dict[str, str]] = {name: {} for name in names}
        for domain, keys in domains.items():
            for name, section in experiment.methods.items():
                params: dict[str, Any] = experiment.domains[domain].params[name]
                method = Method(section.estimator, params, settings.method_defaults(), section.rows)
                keys[name] = digest(vars(method), _scoring_code(experiment, section.estimator).digest)
                methods[keys[name]] = method

        size = batch_size(settings)
        return [
            Batch(
                recipe,
                range(start, min(start + size, experiment.replicates)),
                experiment.scoring,
                _scoring_code(experiment).digest,
                methods,
                domains,
                self._store / "scores" / experiment.name / f"{problems_key}-{start}.json",
            )
            for start in range(0, experiment.replicates, size)
        ]

    def _corpus(self, name: str, experiment: Experiment) -> Path:
        results, wildcard = self._config.results_dir, f"{name}-{CORPORA[name].digest[:24]}"
        archive = self._store / "corpora" / f"{wildcard}.zip"
        if wildcard not in self.downloads:
            self.downloads[wildcard] = Download(wildcard, results, [], [archive], corpus=name, experiments=[])
        if (
            experiment.name not in (users := self.downloads[wildcard].experiments)
            and "/" not in experiment.name
        ):
            users.append(experiment.name)
        if name != "reuters":
            return archive
        stemmer = code("reltask.problems.news")
        key = digest(wildcard, stemmer.digest)
        stems = self._store / "stems" / f"{key}.npz"
        self.stemmings[key] = Job(key, results, [archive], [stems], stemmer.sources)
        return stems


def code_of(experiment: Experiment) -> list[Code]:
    """Everything that its scores depend on."""
    estimators = [method.estimator for method in experiment.methods.values()]
    return [_generator_code(experiment), *(_scoring_code(experiment, estimator) for estimator in estimators)]


def _generator_code(experiment: Experiment) -> Code:
    return code("reltask.experiments.generating", f"reltask.problems.{experiment.kind}")


def _scoring_code(experiment: Experiment, *estimators: str) -> Code:
    scoring = f"reltask.experiments.scoring.{experiment.scoring}"
    return code("reltask.experiments.score_cache", scoring, *map(estimator_module, estimators))
