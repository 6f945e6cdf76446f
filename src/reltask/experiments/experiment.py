"""An experiment in which nothing is left to default."""

from dataclasses import dataclass
from typing import Any

from reltask.experiments.schema import FigureSection, MethodSection, Params
from reltask.problems.base import ProblemSettings


@dataclass(frozen=True)
class Domain:
    base: str  # its entry under `domains`, or "" in an experiment with only a grid
    point: Params  # its values in a grid, by key
    problems: str  # the name that seeds it; domains that differ only in methods' parameters share one
    settings: ProblemSettings
    params: dict[str, Params]  # by method, with every layer applied
    param_paths: dict[str, dict[str, str]]  # where in the config each was set


@dataclass(frozen=True)
class Experiment:
    name: str
    kind: str
    description: str
    replicates: int
    scoring: str
    methods: dict[str, MethodSection]
    reference: str
    domains: dict[str, Domain]
    figure: FigureSection

    def as_data(self) -> dict[str, Any]:
        """The form in provenance.json, which is all that the analysis knows of the config."""
        methods = {
            name: method.model_dump(exclude={"params", "preset"}) | {"label": method.label or name}
            for name, method in self.methods.items()
        }
        domains = {
            name: {"settings": domain.settings.model_dump(mode="json"), "method_params": domain.params}
            | (
                {"base": domain.base, "point": domain.point, "problems": domain.problems}
                if domain.point
                else {}
            )
            for name, domain in self.domains.items()
        }
        return vars(self) | {"methods": methods, "domains": domains, "figure": self.figure.model_dump()}
