"""Which fits share a job. Starting Python costs as much as 700 fits of the paper's size."""

import math
import re
from itertools import accumulate, pairwise
from typing import NamedTuple

from reltask.study.config.experiment import Domain, Experiment, sharing_problems
from reltask.study.config.grids import spelled
from reltask.study.problems.base import PAPER_CELLS
from reltask.study.problems.kinds import settings_of

# Costs are counted in fits of one of the paper's methods to one of its problems.
# An experiment gets jobs of the small cost until it has this many, and then fills them up to the large cost.
_SMALL_JOB, _LARGE_JOB, _ENOUGH_JOBS = 4000, 20_000, 16
_PAPER_ESTIMATORS = {
    f"reltask.{name}Classifier" for name in ("RelevantSubtask", "TaskClustering", "SingleTask", "AllTogether")
}
_OTHER_ESTIMATOR_COST = 10
_FITS_PER_CANDIDATE = 5
_CELLS_PER_BATCH = 10**7

ReplicateBatch = tuple[str, int, int]  # the problems' name, the first replicate, and the one after the last


class Part(NamedTuple):
    """One fitting job's share of an experiment."""

    experiment: Experiment  # with only the domains of these batches
    batches: list[ReplicateBatch]


def parts(experiment: Experiment, jobs: int | None) -> dict[str, Part]:
    """Runs of neighbouring batches, of about equal cost, each under a name that can be a file's.

    The number of cores plays no part, since every node of a cluster must arrive at the same jobs.
    """
    groups = sharing_problems(experiment)
    costs: dict[ReplicateBatch, float] = {}
    for problems, domains in groups.items():
        costs |= _batches(experiment, problems, list(domains.values()))
    total = sum(costs.values())
    count = jobs or math.ceil(max(min(total / _SMALL_JOB, _ENOUGH_JOBS), total / _LARGE_JOB))
    runs: dict[int, list[ReplicateBatch]] = {}
    for (batch, cost), so_far in zip(costs.items(), accumulate(costs.values()), strict=True):
        runs.setdefault(int((so_far - cost / 2) / total * count), []).append(batch)

    found = {}
    for number, batches in enumerate(runs.values(), 1):
        ends = dict.fromkeys(problems[:40] or "grid" for problems, *_ in (batches[0], batches[-1]))
        name = re.sub(r"[^\w.=]+", "_", " to ".join(ends), flags=re.ASCII)
        own = experiment.copy()
        own["domains"] = {
            name: domain for problems, *_ in batches for name, domain in groups[problems].items()
        }
        found[f"{number}-{name}"] = Part(own, batches)
    return found


def _batches(experiment: Experiment, problems: str, domains: list[Domain]) -> dict[ReplicateBatch, float]:
    """With their costs. A batch's size depends on the settings alone, so its cache outlasts other edits."""
    settings, replicates = settings_of(experiment, domains[0]), experiment["replicates"]
    size = max(1, min(settings.replicates_per_job, _CELLS_PER_BATCH // max(1, settings.cells())))
    fits = 0
    for name, method in experiment["methods"].items():
        variants = len({spelled(domain["method_params"][name]) for domain in domains})
        tuning = _FITS_PER_CANDIDATE * math.prod(map(len, method["tune"].values())) if method["tune"] else 0
        cost = 1 if method["estimator"] in _PAPER_ESTIMATORS else _OTHER_ESTIMATOR_COST
        fits += variants * (1 + tuning) * cost
    per_problem = settings.generation_cost + fits * max(1.0, settings.cells() / PAPER_CELLS)
    per_problem = _LARGE_JOB if size == 1 else per_problem
    ends = pairwise([*range(0, replicates, size), replicates])
    return {(problems, start, stop): min(_LARGE_JOB, (stop - start) * per_problem) for start, stop in ends}
