"""A grid over a method's parameter repeats the other methods' rows. Over all domains, each must count once.

So each value of the parameter becomes a method of its own, a variant, and the domains that share their
problems become one.
"""

from itertools import combinations

import pandas as pd

from reltask.study.config.experiment import Experiment, sharing_problems
from reltask.study.config.grids import domain_name, spelled

_WHOLE_GRID = "all"  # names the problems of a grid that varies only parameters

Pairs = list[tuple[str, str]]


class Variants:
    """A method whose parameters do not vary has one variant, under its own name."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._names: dict[tuple[str, str], str] = {}  # by domain and method
        self.labels: dict[str, str] = {}  # by variant
        self.methods: dict[str, str] = {}  # likewise
        for method, section in experiment["methods"].items():
            keys = self._varied_parameters(method)
            for name, domain in experiment["domains"].items():
                values = {key: domain["method_params"][method].get(key) for key in keys}
                variant = self._names[name, method] = domain_name(method, values)
                self.labels[variant], self.methods[variant] = domain_name(section["label"], values), method
        # By the name of their problems. Those of one learning curve have one world, and are not independent.
        self.worlds = {own["problems"] or _WHOLE_GRID: own["world"] for own in experiment["domains"].values()}
        self.references = self._of(experiment["reference"])

    def replicates(self, replicates: pd.DataFrame) -> pd.DataFrame:
        """The same scores by variant and by the name of the problems, with no row twice."""
        problems = {name: own["problems"] or _WHOLE_GRID for name, own in self._experiment["domains"].items()}
        rows = zip(replicates["domain"], replicates["method"], strict=True)
        renamed = replicates.assign(
            domain=replicates["domain"].map(problems), method=[self._names.get(row, row[1]) for row in rows]
        )
        return renamed.drop_duplicates(["domain", "replicate", "method"])

    def against_the_reference(self) -> Pairs:
        others = sorted(self.methods.keys() - self.references)
        return [(reference, other) for reference in self.references for other in others]

    def between_values(self) -> Pairs:
        return [pair for method in self._experiment["methods"] for pair in combinations(self._of(method), 2)]

    def _of(self, method: str) -> list[str]:
        return [variant for variant, own in self.methods.items() if own == method]

    def _varied_parameters(self, method: str) -> list[str]:
        varied = set()
        for domains in sharing_problems(self._experiment).values():
            params = [domain["method_params"][method] for domain in domains.values()]
            varied |= {key for key in params[0] if len({spelled(own[key]) for own in params}) > 1}
        return sorted(varied)
