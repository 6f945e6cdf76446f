"""Generated problems for tests."""

from reltask.study.problems import synthetic
from reltask.study.problems.base import Seeds


def world(replicate=0, **settings):
    return next(
        synthetic.generate(synthetic.SyntheticSettings(**settings), [Seeds(0, "tests", "", replicate)], {})
    )


def training_rows(problem):
    return problem["X"], problem["y"], problem["tasks"]


def domain_of(name, settings=None):
    return {
        "base": name,
        "point": {},
        "problems": name,
        "world": name,
        "largest": {},
        "settings": settings or {},
        "method_params": {},
    }


def experiment_of(labels, domains, name="e", description=""):
    """A resolved experiment whose reference is the first of the methods that `labels` names."""
    return {
        "name": name,
        "description": description,
        "scoring": "classification",
        "reference": next(iter(labels)),
        "methods": {
            method: {"label": label, "panel": None, "tune": {}, "look": number}
            for number, (method, label) in enumerate(labels.items())
        },
        "domains": {
            own: domain_of(own) | {"method_params": {method: {} for method in labels}} for own in domains
        },
        "figure": {"x": None, "x_label": None, "y_limits": None, "schematic": False},
    }
