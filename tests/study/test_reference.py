"""The published reference is that of today's config and code, and the manual agrees with it."""

import numpy as np
import pytest
import refresh

from reltask.study.comparison import PUBLISHED
from reltask.study.comparison.causes import config_differences
from reltask.study.comparison.differences import TOLERANCE
from reltask.study.comparison.folder import ResultsFolder
from reltask.study.config.load import load_config
from reltask.study.fitting.methods import fit
from reltask.study.problems.kinds import generate

REFERENCE = ResultsFolder(PUBLISHED)


@pytest.fixture(scope="module")
def config(pytestconfig):
    return load_config(
        [pytestconfig.rootpath / "config" / name for name in ("config.yaml", "robustness.yaml")]
    )


def test_it_was_made_from_the_shipped_config(config):
    shipped = config.experiments | config.sweeps
    assert shipped.keys() == REFERENCE.experiments.keys()
    for name, experiment in shipped.items():
        published = REFERENCE.experiments[name].provenance["config"]
        assert config_differences(experiment, published) == []
        assert experiment["methods"].keys() == published["methods"].keys()
        assert name in config.sweeps or experiment["domains"].keys() == published["domains"].keys()


def test_this_machine_gives_its_means_where_rounding_matters_most(config):
    """In this domain, one other last digit would move some of RSM's scores by a tenth."""
    experiment = config.experiments["exp2"]
    domain = experiment["domains"]["d10"]
    problems = list(generate(experiment, domain, range(experiment["replicates"]), {}))
    for method in experiment["methods"]:
        scores = [fit(experiment, domain, method, problem, seeds)[1] for seeds, problem in problems]
        for metric in ("log_likelihood", "auc"):
            published = REFERENCE.experiments["exp2"].means[metric, method, "d10"]
            assert np.mean([own[metric] for own in scores]) == pytest.approx(published, abs=TOLERANCE, rel=0)


@pytest.mark.parametrize("name", ["findings", "claims", "ahead_of_the_naive_methods"])
def test_the_manual_agrees_with_it(name):
    pages = [page.read_text(encoding="utf-8") for page in refresh.PAGES]
    marked = [text for text in pages if f"<!-- {name} -->" in text]
    assert marked
    for text in marked:
        assert refresh.with_passage(text, name, refresh.published_passages()[name]) == text, "run make docs"
