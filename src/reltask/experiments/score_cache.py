"""Scores every method on some batches of problems, skipping what was scored before."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from reltask.experiments.batches import Batch
from reltask.support.errors import UserError
from reltask.support.files import read_json, write_text

_SECONDS_BETWEEN_SAVES = 10

Cache = dict[str, dict[str, Any]]  # method's digest -> replicate -> scores


def score_batches(
    batches: Sequence[Batch], corpora: Mapping[str, Path], output: Path, check_unchanged: Callable[[], None]
) -> None:
    """Writes one record for each domain and replicate: its `scores` by method, and its `notes`."""
    records: list[dict[str, Any]] = []
    for batch in batches:
        cache: Cache = read_json(batch.cache) or {}
        before, last_save = _count(cache), time.monotonic()
        try:
            for _ in _fill(cache, batch, corpora):
                if time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES:
                    _save(cache, batch, check_unchanged)
                    last_save = time.monotonic()
        finally:
            if _count(cache) > before:
                _save(cache, batch, check_unchanged)
        records += _records(cache, batch)
    write_text(output, json.dumps(records))


def _fill(cache: Cache, batch: Batch, corpora: Mapping[str, Path]) -> Iterator[None]:
    """Pauses after each fit."""
    keys = [batch.scoring_key, *batch.methods]
    pending = [at for at in batch.replicates if any(str(at) not in cache.setdefault(key, {}) for key in keys)]
    if not pending:
        return
    # These take seconds to import.
    from reltask.experiments.fitting import fit
    from reltask.experiments.generating import generate

    scoring = import_module(f"reltask.experiments.scoring.{batch.scoring}")
    users = {key: (domain, name) for domain, own in batch.domains.items() for name, key in own.items()}
    print(f"Fitting {batch.recipe.name or 'the grid'}, replicates {pending[0]} to {pending[-1]}", flush=True)
    for seeds, problem in generate(batch.recipe, pending, corpora):
        at = str(seeds.replicate)
        notes = [str(note) for note in problem.get("notes", [])]
        cache[batch.scoring_key][at] = {"scores": scoring.reference_scores(problem), "notes": notes}
        for key, method in batch.methods.items():
            if at not in cache.setdefault(key, {}):
                try:
                    cache[key][at] = fit(scoring.score, method, problem, seeds)[1]
                except Exception as error:  # the estimator may be anyone's
                    domain, name = users[key]
                    raise UserError(
                        f"A fit failed in experiment {batch.recipe.experiment}, domain {domain}, "
                        f"replicate {at}, method {name}: {type(error).__name__}: {error}"
                    ) from error
                yield


def _records(cache: Cache, batch: Batch) -> Iterator[dict[str, Any]]:
    for domain, keys in batch.domains.items():
        for replicate in batch.replicates:
            common = cache[batch.scoring_key][str(replicate)]
            scores = common["scores"] | {name: cache[key][str(replicate)] for name, key in keys.items()}
            yield {"domain": domain, "replicate": replicate, "scores": scores, "notes": common["notes"]}


def _count(cache: Cache) -> int:
    return sum(map(len, cache.values()))


def _save(cache: Cache, batch: Batch, check_unchanged: Callable[[], None]) -> None:
    check_unchanged()
    write_text(batch.cache, json.dumps(cache))
