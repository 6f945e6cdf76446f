"""Scores every method on some batches of problems. A batch is a run of replicates of one set of problems."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from reltask.study.config.experiment import Domain, Experiment, sharing_problems
from reltask.study.fitting.machine import Machine
from reltask.study.fitting.methods import fit, scoring_module
from reltask.study.fitting.score_cache import GENERATOR, ProblemRecord, ScoreCache
from reltask.study.jobs.packing import ReplicateBatch
from reltask.study.problems.base import Problem, Seeds, problem_digest
from reltask.study.problems.corpora.catalogue import CORPORA
from reltask.study.problems.kinds import KINDS, generate, problem_source, settings_of
from reltask.study.usage.facts import content_digest, digest, named_paths
from reltask.study.usage.recorder import Recorder
from reltask.support.errors import UserError

_SECONDS_BETWEEN_SAVES = 10


def score_batches(
    experiment: Experiment,
    batches: Sequence[ReplicateBatch],
    corpora: Mapping[str, Path],
    caches: Path,
    recorder: Recorder,
) -> dict[str, Any]:
    """Returns the digests of the `files` and `corpora` used, the `machines`, and a record of each problem."""
    groups = sharing_problems(experiment)
    files: dict[str, str | None] = {}
    records: list[dict[str, Any]] = []
    machines: list[Machine] = []
    for problems, start, stop in batches:
        domains = groups[problems]
        first = next(iter(domains.values()))
        settings = settings_of(experiment, first)
        files |= {str(path): content_digest(path) for path in settings.files()}
        key = digest(
            problem_source(experiment, first), [content_digest(corpora[name]) for name in settings.corpora()]
        )
        cache = ScoreCache(caches / f"{key}-{start}.json", recorder)
        batch = _Batch(experiment, domains, range(start, stop), corpora, cache, recorder)
        batch.fill()
        records += batch.records()
        machines += batch.machines()
    digests = {name: CORPORA[name].digest for name in corpora}
    return {"files": files, "corpora": digests, "machines": machines, "records": records}


class _Batch:
    def __init__(
        self,
        experiment: Experiment,
        domains: dict[str, Domain],
        replicates: range,
        corpora: Mapping[str, Path],
        cache: ScoreCache,
        recorder: Recorder,
    ) -> None:
        self._experiment, self._domains, self._replicates = experiment, domains, replicates
        self._corpora, self._cache, self._recorder = corpora, cache, recorder
        self._first = next(iter(domains.values()))
        self._notes: list[str] = []
        self._keys: dict[tuple[str, str], str] = {}  # by domain and method
        self._named: dict[str, list[Path]] = {}  # by key, the paths among its parameters
        for domain_name, domain in domains.items():
            for name, method in experiment["methods"].items():
                entry = [method["estimator"], method["rows"], method["tune"], domain["method_params"][name]]
                self._keys[domain_name, name] = digest(entry)
                self._named[digest(entry)] = named_paths(entry[2:])

    def fill(self) -> None:
        """Saves as it goes, so that a failure or a kill loses little."""
        last_save = time.monotonic()
        try:
            for _ in self._missing_fits():
                if time.monotonic() - last_save >= _SECONDS_BETWEEN_SAVES:
                    self._cache.save()
                    last_save = time.monotonic()
        finally:
            self._cache.save()
        self._cache.count_as_used(list(self._keys.values()))

    def records(self) -> Iterator[dict[str, Any]]:
        for domain in self._domains:
            for replicate in self._replicates:
                problem = self._cache.problems[str(replicate)]
                scores = problem["reference_scores"] | {
                    name: self._cache.scores(self._keys[domain, name], str(replicate))
                    for name in self._experiment["methods"]
                }
                about = {"problem": problem["digest"], "notes": problem["notes"], "target": problem["target"]}
                yield {"domain": domain, "replicate": replicate, "scores": scores, **about}

    def machines(self) -> list[Machine]:
        return [machine for key in self._keys.values() for machine in self._cache.machines(key)]

    def _missing_fits(self) -> Iterator[None]:
        """Makes them, and pauses after each."""
        if self._experiment["kind"] not in KINDS:
            self._check_the_users_generator()
        pending = [
            replicate
            for replicate in self._replicates
            if any(self._cache.scores(key, str(replicate)) is None for key in self._keys.values())
        ]
        if not pending:
            return
        name = self._first["problems"] or "the grid"
        print(f"Fitting {name}, replicates {pending[0]} to {pending[-1]}", flush=True)
        for seeds, problem in self._problems(pending):
            replicate = str(seeds.replicate)
            self._cache.add_problem(replicate, self._record(problem))
            for (domain, method), key in self._keys.items():
                if self._cache.scores(key, replicate) is None:
                    with self._recorder.part(key):
                        self._recorder.note(self._named.pop(key, []), may_be_outputs=True)
                        self._cache.add_scores(key, replicate, self._fit(domain, method, problem, seeds))
                    yield

    def _check_the_users_generator(self) -> None:
        """It may draw on what no recorder sees, such as the clock. Then no cached problem counts."""

        def first_digest() -> str:
            ((_, problem),) = self._problems(self._replicates[:1])
            return problem_digest(problem)

        now, cached = first_digest(), self._cache.problems.get(str(self._replicates[0]))
        if cached and cached["digest"] == now:
            return
        self._cache.problems.clear()
        if first_digest() != now:
            self._notes.append(
                f"{self._experiment['kind']} gives another problem each time, so it does not draw from its "
                "`rng` alone. All methods were fitted to the same problems, but those cannot be replayed or "
                "exported."
            )

    def _problems(self, replicates: Sequence[int]) -> Iterator[tuple[Seeds, Problem]]:
        with self._recorder.part(GENERATOR):
            self._recorder.note(settings_of(self._experiment, self._first).paths())
            # A method's fit is a part of its own, within this one.
            yield from generate(self._experiment, self._first, replicates, self._corpora)

    def _record(self, problem: Problem) -> ProblemRecord:
        return ProblemRecord(
            digest=problem_digest(problem),
            reference_scores=scoring_module(self._experiment).reference_scores(problem),
            notes=[*map(str, problem.get("notes", [])), *self._notes],
            target=str(problem["task_names"][0]) if "task_names" in problem else None,
        )

    def _fit(self, domain: str, method: str, problem: Problem, seeds: Seeds) -> dict[str, Any]:
        try:
            return fit(self._experiment, self._domains[domain], method, problem, seeds)[1]
        except Exception as error:  # the estimator may be anyone's
            raise UserError(
                f"A fit failed in experiment {self._experiment['name']}, domain {domain}, "
                f"replicate {seeds.replicate}, method {method}: {type(error).__name__}: {error}"
            ) from error
