"""Generated problems for tests."""

from reltask.study.problems import synthetic
from reltask.study.problems.seeds import Seeds


def world(replicate=0, **settings):
    return next(synthetic.generate(synthetic.Settings(**settings), [Seeds(0, "tests", "", replicate)], {}))


def training_rows(problem):
    return problem["X"], problem["y"], problem["tasks"]
