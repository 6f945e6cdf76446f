"""Which batches share a job. Starting Python costs as much as 400 fits of the paper's size."""

import math
from collections.abc import Sequence
from itertools import accumulate

from reltask.experiments.batches import Batch
from reltask.problems.base import ProblemSettings

# Costs are counted in fits of one of the paper's methods to one of its problems.
# An experiment gets jobs of the small cost until it has this many, and then fills them up to the large cost.
_SMALL_JOB, _LARGE_JOB, _ENOUGH_JOBS = 2500, 10_000, 16
_PAPER_CELLS = 15_000
_PAPER_ESTIMATORS = {
    f"reltask.{name}Classifier" for name in ("RelevantSubtask", "TaskClustering", "SingleTask", "AllTogether")
}
_OTHER_ESTIMATOR_COST = 10
_CELLS_PER_BATCH = 10**7


def batch_size(settings: ProblemSettings) -> int:
    """It depends on the domain alone, so that the batches' caches outlast any other edit."""
    return max(1, min(settings.replicates_per_job, _CELLS_PER_BATCH // max(1, settings.cells())))


def cost(batch: Batch, settings: ProblemSettings) -> float:
    if batch_size(settings) == 1:
        return _LARGE_JOB
    fits = sum(
        1 if method.estimator in _PAPER_ESTIMATORS else _OTHER_ESTIMATOR_COST
        for method in batch.methods.values()
    )
    per_problem = settings.generation_cost + fits * max(1.0, settings.cells() / _PAPER_CELLS)
    return min(_LARGE_JOB, len(batch.replicates) * per_problem)


def pack(batches: Sequence[Batch], costs: Sequence[float], jobs: int | None) -> list[list[Batch]]:
    """Runs of neighbouring batches, of about equal cost.

    The number of cores plays no part, since every node of a cluster must arrive at the same jobs.
    """
    total = sum(costs)
    count = jobs or math.ceil(max(min(total / _SMALL_JOB, _ENOUGH_JOBS), total / _LARGE_JOB))
    packs: dict[int, list[Batch]] = {}
    for batch, own, so_far in zip(batches, costs, accumulate(costs), strict=True):
        packs.setdefault(int((so_far - own / 2) / total * count), []).append(batch)
    return list(packs.values())
