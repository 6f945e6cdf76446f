"""Scores every method on some batches of problems, skipping what was scored before.

A batch is a run of replicates of one set of problems. Its cache is named by a digest of all that the problems
depend on, and holds each method's scores under a digest of all that the method adds.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from reltask.study.config.experiment import Domain, Experiment, sharing_problems
from reltask.study.fitting.machine import Machine, this_machine
from reltask.study.fitting.methods import fit, scoring_module
from reltask.study.jobs.fingerprints import digest, generator_code, input_digest, scoring_code
from reltask.study.jobs.packing import ReplicateBatch
from reltask.study.problems.corpora.catalogue import CORPORA
from reltask.study.problems.kinds import generate, settings_of
from reltask.support.errors import UserError
from reltask.support.files import read_json, write_text

_SECONDS_BETWEEN_SAVES = 10
_MACHINES = "machines"  # the key in a cache of the machines that fitted each method

Cache = dict[str, dict[str, Any]]  # a method's digest -> replicate -> scores


def score_batches(
    experiment: Experiment,
    batches: Sequence[ReplicateBatch],
    corpora: Mapping[str, Path],
    caches: Path,
    check_unchanged: Callable[[], None],
) -> dict[str, Any]:
    """Returns the digests of the `files` and `corpora` used, the `machines`, and a record of each problem."""
    groups = sharing_problems(experiment)
    files: dict[str, str | None] = {}
    records: list[dict[str, Any]] = []
    machines: list[Machine] = []
    for problems, start, stop in batches:
        domains = groups[problems]
        settings = settings_of(experiment, next(iter(domains.values())))
        own_files = {str(path): input_digest(path) for path in settings.files()}
        files |= own_files
        names = [experiment["seed"], experiment["name"], experiment["kind"], problems]
        contents = [own_files, [CORPORA[name].digest for name in settings.corpora()]]
        key = digest(names, settings.model_dump(), contents, generator_code(experiment).digest)
        batch = _CachedBatch(experiment, domains, range(start, stop), caches / f"{key}-{start}.json")
        batch.fill(corpora, check_unchanged)
        records += batch.records()
        machines += batch.machines()
    digests = {name: CORPORA[name].digest for name in corpora}
    return {"files": files, "corpora": digests, "machines": machines, "records": records}


class _CachedBatch:
    def __init__(
        self, experiment: Experiment, domains: dict[str, Domain], replicates: range, path: Path
    ) -> None:
        self._experiment, self._domains, self._replicates, self._path = experiment, domains, replicates, path
        self._cache: Cache = read_json(path) or {}
        self._reference_key = scoring_code(experiment).digest
        self._keys = {
            (domain, name): digest(
                [method["estimator"], method["rows"], method["tune"], own["method_params"][name]],
                scoring_code(experiment, name).digest,
            )
            for domain, own in domains.items()
            for name, method in experiment["methods"].items()
        }

    def fill(self, corpora: Mapping[str, Path], check_unchanged: Callable[[], None]) -> None:
        """Saves as it goes, so that a failure or a kill loses little."""
        unsaved, last_save = False, time.monotonic()

        def save() -> None:
            check_unchanged()
            write_text(self._path, json.dumps(self._cache))

        try:
            for _ in self._fits(corpora):
                unsaved = time.monotonic() - last_save < _SECONDS_BETWEEN_SAVES
                if not unsaved:
                    save()
                    last_save = time.monotonic()
        finally:
            if unsaved:
                save()

    def records(self) -> Iterator[dict[str, Any]]:
        for domain in self._domains:
            for replicate in self._replicates:
                common = self._cache[self._reference_key][str(replicate)]
                scores = common["scores"] | {
                    name: self._cache[self._keys[domain, name]][str(replicate)]
                    for name in self._experiment["methods"]
                }
                yield {"domain": domain, "replicate": replicate, "scores": scores, "notes": common["notes"]}

    def machines(self) -> list[Machine]:
        return [machine for key in self._keys.values() for machine in self._cache[_MACHINES][key]]

    def _fits(self, corpora: Mapping[str, Path]) -> Iterator[None]:
        """Makes the fits that the cache lacks, and pauses after each."""
        experiment, first = self._experiment, next(iter(self._domains.values()))
        known = [self._cache.setdefault(key, {}) for key in (self._reference_key, *self._keys.values())]
        pending = [at for at in self._replicates if any(str(at) not in scores for scores in known)]
        if not pending:
            return
        print(
            f"Fitting {first['problems'] or 'the grid'}, replicates {pending[0]} to {pending[-1]}", flush=True
        )
        for seeds, problem in generate(experiment, first, pending, corpora):
            at, notes = str(seeds.replicate), [str(note) for note in problem.get("notes", [])]
            reference = scoring_module(experiment).reference_scores(problem)
            self._cache[self._reference_key][at] = {"scores": reference, "notes": notes}
            for (domain, name), key in self._keys.items():
                if at in self._cache[key]:
                    continue
                try:
                    _, self._cache[key][at] = fit(experiment, self._domains[domain], name, problem, seeds)
                except Exception as error:  # the estimator may be anyone's
                    raise UserError(
                        f"A fit failed in experiment {experiment['name']}, domain {domain}, "
                        f"replicate {at}, method {name}: {type(error).__name__}: {error}"
                    ) from error
                machines = self._cache.setdefault(_MACHINES, {}).setdefault(key, [])
                if this_machine() not in machines:
                    machines.append(this_machine())
                yield
