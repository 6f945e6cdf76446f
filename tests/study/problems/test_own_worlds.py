import sys
import types

import numpy as np
import pandas as pd
import pytest

from reltask.study.config.load import load_config
from reltask.study.config.yaml_files import from_command_line
from reltask.study.fitting.methods import fit
from reltask.study.problems import own_worlds, reuters
from reltask.study.problems.base import Seeds
from reltask.study.problems.kinds import generate
from reltask.support.errors import UserError


def world(rng, *, rows=20, schema="1", signal=1.0, shape=(1, 2)):
    X = rng.normal(size=(rows + 500, 8))
    y = signal * X[:, 0] > rng.logistic(size=len(X))
    return {"X": X[:rows], "y": y[:rows], "tasks": np.zeros(rows), "X_test": X[rows:], "y_test": y[rows:]}


@pytest.fixture
def experiment_with(monkeypatch):
    def make(function, methods=None, **section):
        monkeypatch.setitem(sys.modules, "their_worlds", types.SimpleNamespace(world=function))
        own_worlds.settings_model.cache_clear()
        methods = methods or {"m": {"estimator": "reltask.SingleTaskClassifier"}}
        own = {"kind": "their_worlds.world", "methods": list(methods), "domains": {"d": {}}} | section
        return load_config(
            [], from_command_line({"methods": methods, "experiments": {"e": own}})
        ).experiments["e"]

    return make


def problems(experiment, replicates, domain="d"):
    return generate(experiment, experiment["domains"][domain], replicates, {})


def test_keywords_are_settings_and_a_replicate_depends_on_its_seed_alone(experiment_with):
    experiment = experiment_with(world, settings={"schema": "1.10"}, grid={"rows": [5, 7]})
    assert experiment["domains"]["d, rows=7"]["settings"] == {
        "rows": 7,
        "schema": "1.10",
        "signal": 1.0,
        "shape": None,
    }
    (_, first), (_, second) = problems(experiment, [0, 1], "d, rows=7")
    ((_, again),) = problems(experiment, [1], "d, rows=7")
    assert (
        first["X"].shape == (7, 8) and (second["X"] == again["X"]).all() and (first["X"] != second["X"]).all()
    )
    with pytest.raises(UserError, match=r"settings\.row: unknown key\. Did you mean 'rows'"):
        experiment_with(world, settings={"row": 1})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.zeros(19)}, r"y has the shape \(19,\), where \(20,\) is needed"),
        ({"X_test": np.zeros((500, 3))}, "X_test has the shape"),
        ({"X": np.zeros(20)}, "X must have rows and columns"),
        ({"y": np.full(20, -1)}, "y must hold the numbers 0, 1"),
        ({"y_test": ["yes"] * 500}, "y_test must be an array of numbers"),
        ({"tasks": np.ones(20)}, r"tasks must be numbered 0 \(the target\)"),
        ({"true_logits": np.zeros(20)}, "true_logits has the shape"),
        ({"true_logit": 0}, "Did you mean 'true_logits'"),
    ],
)
def test_a_problem_of_the_wrong_shape_is_refused_by_name(experiment_with, change, message):
    with pytest.raises(UserError, match=f"Experiment e, domain d: their_worlds.world returned .*{message}"):
        list(problems(experiment_with(lambda rng: world(rng) | change), [0]))


@pytest.mark.parametrize(("signal", "best"), [(0, 100), (8, 0.1)])
def test_tuning_follows_the_training_rows_and_ignores_the_test_rows(experiment_with, signal, best):
    methods = {"m": {"estimator": "reltask.SingleTaskClassifier", "tune": {"alpha": [0.1, 100]}}}
    experiment, chosen = experiment_with(world, methods, settings={"signal": signal, "rows": 60}), []
    for seeds, problem in problems(experiment, range(10)):
        misleading = problem | {"y_test": 1 - problem["y_test"]}
        estimator, scores = fit(experiment, experiment["domains"]["d"], "m", misleading, seeds)
        assert estimator.alpha == scores["tuned_alpha"]
        chosen.append(estimator.alpha)
    assert chosen.count(best) >= 9


def test_users_are_simulated_on_an_own_corpus(tmp_path):
    rng, topics = np.random.default_rng(0), ["Sport", "Café", "Wars", "Money"]
    words = ["".join(rng.choice(list("bcdfgklmnp"), 6)) for _ in range(200)]
    numbers = rng.integers(4, size=900)
    texts = [
        " ".join([*rng.choice(words[20 * own : 20 * own + 20], 5), *rng.choice(words, 8)]) for own in numbers
    ]
    pd.DataFrame({"Topic": np.take(topics, numbers), "Text": texts}).to_csv(tmp_path / "posts.csv", sep=";")
    sizes = {"tasks": 3, "source_rows": 50, "test_rows": 300, "dimensions": 2, "words": 100}
    settings = reuters.ReutersSettings(corpus=str(tmp_path / "posts.csv"), topic="café", **sizes)
    (problem,) = reuters.generate(settings, [Seeds(0, "e", "d", 0)], {})
    rows = [int(name.removeprefix("row ")) - 1 for name in problem["test_documents"]]
    assert (problem["y_test"] == (numbers[rows] == 1)).all() and problem["X"].shape == (120, 2)
    assert settings.corpora() == []
    with pytest.raises(UserError, match="Each of the 10 tasks needs a topic"):
        reuters.generate(settings.model_copy(update={"tasks": 10}), [], {})
