"""In a grid, domains that differ only in sizes share their world, and their training sets are nested."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import sparse
from scipy.special import softmax

from reltask.study.analysis.tables import overall_table
from reltask.study.analysis.variants import Variants
from reltask.study.config.load import load_config
from reltask.study.problems.export import export_problems
from reltask.study.problems.kinds import generate
from reltask.support.errors import UserError

SIZES = {"target_rows": [5, 12], "source_rows": [10, 30]}


def sorted_world(rng, *, target_rows=3, source_rows=4):
    """Its rows are sorted by label, and its test rows are drawn last."""
    tasks = np.repeat([0, 1], [target_rows, source_rows])
    y = np.concatenate([np.sort(rng.integers(2, size=rows)) for rows in (target_rows, source_rows)])
    X, X_test = rng.standard_normal((len(y), 2)), rng.standard_normal((9, 2))
    return {"X": X, "y": y, "tasks": tasks, "X_test": X_test, "y_test": X_test[:, 0] > 0}


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    def load(kind="synthetic", **section):
        methods = {"m": {"estimator": "reltask.SingleTaskClassifier"}}
        config = {"methods": methods, "experiments": {"e": {"kind": kind, "methods": ["m"], **section}}}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        return load_config([tmp_path / "config.yaml"]).experiments["e"]

    monkeypatch.setattr("worlds.sorted_world", sorted_world, raising=False)
    return load


def problems(experiment, replicate=0):
    domains = experiment["domains"].values()
    return [next(generate(experiment, domain, [replicate], {}))[1] for domain in domains]


def dense(inputs):
    return inputs.toarray() if sparse.issparse(inputs) else inputs


def rows_of(problem):
    return {
        (*x, y, task) for x, y, task in zip(dense(problem["X"]), problem["y"], problem["tasks"], strict=True)
    }


@pytest.fixture
def texts(tmp_path):
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("bcdfgkmp"), 6)) + "ort" for _ in range(90)])
    rows = [(" ".join(rng.choice(words[row % 3 :: 3], 9)), "abc"[row % 3]) for row in range(400)]
    pd.DataFrame(rows, columns=["text", "topic"]).to_csv(tmp_path / "texts.csv", index=False)
    sizes = {"tasks": 3, "test_rows": 40, "words": 60, "dimensions": 2}
    return {"corpus": str(tmp_path / "texts.csv"), "topic": "a", **sizes}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("synthetic", {}),
        ("synthetic", {"classes": 3, "density": 0.9, "features": 9, "spoiled": 0.5, "flipped": 0.3}),
        ("worlds.sorted_world", {}),
        ("reuters", None),
    ],
)
def test_smaller_problems_nest_in_larger_ones(experiment, texts, kind, settings):
    curve = experiment(kind, settings=texts if settings is None else settings, grid=SIZES)
    smallest, *middle, largest = drawn = problems(curve)
    assert [np.bincount(problem["tasks"])[:2].tolist() for problem in drawn] == [
        [5, 10],
        [12, 10],
        [5, 30],
        [12, 30],
    ]
    for problem in middle:
        assert rows_of(smallest) < rows_of(problem) < rows_of(largest)
    for problem in drawn:
        np.testing.assert_array_equal(dense(problem["X_test"]), dense(largest["X_test"]))
        np.testing.assert_array_equal(problem["y_test"], largest["y_test"])
    assert not rows_of(problems(curve, replicate=1)[-1]) & rows_of(largest) or kind == "reuters"


def test_a_table_keeps_its_target_and_test_rows(experiment, pytestconfig):
    path = str(pytestconfig.rootpath / "examples/clinics.csv")
    settings = {"path": path, "task": "clinic", "label": "readmitted", "item": "patient"}
    curve = experiment("table", settings=settings, grid={"sources": [2, 4], "target_rows": [5, 60]})
    targets = set()
    for replicate in range(4):
        smallest, *_, largest = drawn = problems(curve, replicate)
        assert len({(problem["task_names"][0], *problem["test_rows"]) for problem in drawn}) == 1
        assert set(smallest["rows"]) < set(largest["rows"]) and (smallest["tasks"] == 0).sum() == 5
        targets.add(largest["task_names"][0])
    assert len(targets) > 1


def test_other_settings_and_listed_domains_keep_worlds_of_their_own(experiment):
    for section in [
        {"grid": {"spread": [0, 0.5]}},
        {"domains": {"a": {"target_rows": 5}, "b": {"target_rows": 9}}},
    ]:
        first, second = problems(experiment(**section))
        assert not rows_of(first) & rows_of(second)


def test_a_keyword_that_is_no_number_of_rows_is_explained(experiment, monkeypatch):
    monkeypatch.setattr("worlds.unsized", lambda rng, target_rows=1: sorted_world(rng), raising=False)
    with pytest.raises(UserError, match="Give it another name"):
        problems(experiment("worlds.unsized", grid={"target_rows": [5, 9]}))


@pytest.mark.parametrize("n_worlds", [6, 20])
def test_the_test_over_domains_keeps_its_error_rate_on_curves(experiment, n_worlds):
    """Two methods are equal, but each world favours one at all its sizes."""
    curves = experiment(grid={"target_rows": [5, 10, 20, 40], "features": list(range(2, 2 + n_worlds))})
    worlds, rng, false_alarms = Variants(curves).worlds, np.random.default_rng(0), 0
    for _ in range(200):
        luck = dict(zip(dict.fromkeys(worlds.values()), rng.standard_normal(n_worlds), strict=True))
        rows = [(name, "a", luck[world] + 0.1 * rng.standard_normal()) for name, world in worlds.items()]
        scores = pd.DataFrame(
            rows + [(name, "b", 0.0) for name in worlds], columns=["domain", "method", "score"]
        )
        (test,) = overall_table(scores, "score", [("a", "b")], worlds).itertuples()
        false_alarms += test.p_holm < 0.05
    assert test.domains == n_worlds and false_alarms <= 17


@pytest.mark.parametrize("settings", [{"positive_rate": 0.2}, {"classes": 3}])
def test_the_exported_weights_are_those_that_labelled_the_rows(experiment, tmp_path, settings):
    settings |= {"tasks": 3, "flipped": 0.5, "relevance": 1.0, "input_noise": 0, "weight_norm": 1000}
    export_problems(
        experiment(replicates=2, domains={"d": settings}), {}, tmp_path / "d.gz", tmp_path / "w.csv"
    )
    weights = pd.read_csv(tmp_path / "w.csv").query("component == 1").groupby(["replicate", "task"])
    for key, rows in pd.read_csv(tmp_path / "d.gz").groupby(["replicate", "task"]):
        own, logits = weights.get_group(key), np.zeros((len(rows), settings.get("classes", 2)))
        inputs = rows.filter(regex="^x").to_numpy()
        logits[:, own["label"]] = inputs @ own.filter(regex="^w").to_numpy().T + own["intercept"].to_numpy()
        assert (softmax(logits, axis=1).argmax(axis=1) == rows["label"]).mean() > 0.97
