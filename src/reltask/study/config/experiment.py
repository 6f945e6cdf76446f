"""An experiment in which nothing is left to default.

It is plain data, and has one form in a rule's `params`, in the jobs and in provenance.json.
"""

from typing import Any, TypedDict

ROBUSTNESS = "robustness"  # its key in the config, and its folder
SETTING = "setting"  # the key that numbers the points of `robustness`

Params = dict[str, Any]


class Method(TypedDict):
    estimator: str  # an import path
    label: str
    panel: str | None
    rows: str | None
    tune: dict[str, list[Any]]
    look: int  # picks its colour and marker


class Domain(TypedDict):
    base: str  # its entry under `domains`, or "" in an experiment with only a grid
    point: Params  # its values in a grid, by key
    problems: str  # domains that differ only in methods' parameters share this name, and their problems
    world: str  # the name that seeds it; the domains of one learning curve share it
    largest: dict[str, int]  # the sizes that its problems nest in; empty unless it is on such a curve
    settings: Params
    method_params: dict[str, Params]  # by method, with every layer applied


class Experiment(TypedDict):
    seed: int
    name: str
    kind: str
    description: str
    replicates: int
    scoring: str  # a module of reltask.study.fitting
    methods: dict[str, Method]
    reference: str
    domains: dict[str, Domain]
    figure: Params


class Robustness(TypedDict):
    ranges: dict[str, Params]
    settings: list[Params]  # a value from each range; numbered from 1
    ranges_used: dict[str, list[str]]  # by experiment


def sharing_problems(experiment: Experiment) -> dict[str, dict[str, Domain]]:
    """The domains, grouped by the name of their problems."""
    groups: dict[str, dict[str, Domain]] = {}
    for name, domain in experiment["domains"].items():
        groups.setdefault(domain["problems"], {})[name] = domain
    return groups
