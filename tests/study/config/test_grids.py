import math
from pathlib import Path

import pytest

from reltask.study.analysis.claims import paper
from reltask.study.config.layout import layout, varied
from reltask.study.config.load import load_config
from reltask.study.config.method_checks import check_method
from reltask.study.jobs.packing import parts
from reltask.study.problems.kinds import settings_model
from reltask.support.errors import UserError

CONFIGS = Path(__file__).parents[3] / "config"


@pytest.fixture
def load(tmp_path):
    def with_overlay(text, *others):
        (tmp_path / "mine.yaml").write_text(text)
        return load_config([CONFIGS / "config.yaml", *others, tmp_path / "mine.yaml"])

    return with_overlay


@pytest.fixture
def sweep(load):
    def experiment(text):
        return load(
            f"experiments: {{e: {{kind: synthetic, methods: [rsm, tcm, rsm_map], {text}}}}}"
        ).experiments["e"]

    return experiment


def test_a_grid_multiplies_the_domains(sweep):
    domains = sweep("domains: {b: {spread: 1}, a: {}}, grid: {tasks: [4, 8], rsm.alpha: [0, 1e-1]}")[
        "domains"
    ]
    assert len(domains) == 8 and next(iter(domains)) == "a, rsm.alpha=0, tasks=4"
    last = domains["b, rsm.alpha=0.1, tasks=8"]
    assert (last["settings"]["spread"], last["settings"]["tasks"], last["problems"]) == (1, 8, "b, tasks=8")
    assert (last["method_params"]["rsm"]["alpha"], last["method_params"]["tcm"]["alpha"]) == (0.1, 0)


def test_a_presets_key_reaches_each_of_its_methods_and_is_one_column(sweep):
    experiment = sweep("grid: {paper.max_iter: [5, 50]}")
    params = experiment["domains"]["paper.max_iter=50"]["method_params"]
    assert (params["rsm"]["max_iter"], params["tcm"]["max_iter"], params["rsm_map"]) == (50, 50, {})
    assert varied(experiment["domains"])["paper.max_iter=5"] == {"paper.max_iter": 5}


def test_the_spelling_and_order_of_a_grid_change_no_problem(sweep):
    first, second = sweep("grid: {spread: [1], tasks: 4}"), sweep("grid: {tasks: [8, 4.0], spread: [1.0]}")
    assert first["domains"]["spread=1.0, tasks=4"] == second["domains"]["spread=1.0, tasks=4"]


@pytest.mark.parametrize(
    ("text", "x", "facets"),
    [
        ("grid: {tasks: [4, 8], spread: [0, 0.5, 1]}", "spread", ["tasks"]),
        ("grid: {tasks: [4, 8], spread: [0, 0.5, 1]}, figure: {x: tasks}", "tasks", ["spread"]),
        ("grid: {rsm.alpha: [0, 1], tasks: [4, 8]}", "tasks", ["rsm.alpha"]),
        ("grid: {tasks: [4, 8]}, domains: {a: {}, b: {spread: 1}}", "tasks", ["domain"]),
        ("grid: {tasks: [4, 8]}, domains: {d1: {}, d2: {}, d3: {}, d4: {}}", "domain", ["tasks"]),
        (
            "domains: {a: {tasks: 4}, b: {tasks: 8}, c: {tasks: 8, spread: 1}}, figure: {x: tasks}",
            "tasks",
            ["spread"],
        ),
    ],
)
def test_what_goes_on_the_axes(sweep, text, x, facets):
    experiment = sweep(text)
    found = layout(experiment)
    assert (found.x, found.facets) == (x, facets)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("replicates: 2", "experiments.e.domains: this key is required, unless there is a `grid`"),
        ("grid: {taks: [1]}", "experiments.e.grid.taks: unknown key. Did you mean 'tasks'?"),
        ("grid: {tasks: [2, 0]}", "experiments.e.grid.tasks: must be greater"),
        ("grid: {tasks: []}", "experiments.e.grid.tasks: the list is empty"),
        ("grid: {spread: [1, 1.0]}", "listed twice"),
        ("grid: {rms.alpha: [1]}", "no method or preset 'rms'. Did you mean 'rsm'?"),
        ("grid: {rsm.alhpa: [1]}", "experiments.e.grid.rsm.alhpa: RelevantSubtaskClassifier takes no such"),
        ("grid: {rsm.alpha: [1, -1]}", "experiments.e.grid.rsm.alpha: The 'alpha' parameter"),
        ("grid: {tasks: [2]}, domains: {a: {tasks: 3}}", "the domain 'a' sets it too"),
        (
            f"grid: {{tasks: {[*range(1, 41)]}, clusters: {[*range(1, 41)]}}}",
            "1,600 domains; the limit is 1,000",
        ),
        ("domains: {a: {}, b: {}}, figure: {x: tasks}", "experiments.e.figure.x: two domains have the same"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_in_a_grid_is_named(load, text, message):
    with pytest.raises(UserError) as error:
        config = load(f"experiments: {{e: {{kind: synthetic, methods: [rsm, tcm, rsm_map], {text}}}}}")
        check_method(config.experiments["e"], "rsm", config.places)
    assert message in str(error.value)


def test_the_robustness_study_fills_ranges_that_hold_both_sets_of_defaults(load):
    config = load("", CONFIGS / "robustness.yaml")
    study = config.robustness
    assert len(study["settings"]) >= 48 and paper.CLAIMS.keys() == study["ranges_used"].keys()
    for name, span in study["ranges"].items():
        scale = math.log if span["log"] else float
        values = sorted(scale(setting[name]) for setting in study["settings"])
        low, high = scale(span["low"]), scale(span["high"])
        assert low <= values[0] < low + 0.1 * (high - low) and high - 0.1 * (high - low) < values[-1] <= high
    for name, prefix in (("exp1", ""), ("exp3", "reuters_")):
        experiment = config.experiments[name]
        for settings in (
            experiment["domains"]["d01"]["settings"],
            settings_model(experiment["kind"])().model_dump(),
        ):
            for used in set(study["ranges_used"][name]) - {"tol"}:
                assert (
                    study["ranges"][used]["low"]
                    <= settings[used.removeprefix(prefix)]
                    <= study["ranges"][used]["high"]
                )
    ample = config.sweeps["robustness/exp2_ample"]["domains"]["d03, setting=7"]
    assert (
        ample["settings"]["target_rows"]
        == ample["settings"]["source_rows"]
        == study["settings"][6]["source_rows"]
    )
    assert ample["method_params"]["rsm"]["tol"] == study["settings"][6]["tol"]
    assert (
        load("robustness: {settings: 70}", CONFIGS / "robustness.yaml").robustness["settings"][:48]
        == study["settings"]
    )


def test_small_work_shares_a_job_and_large_work_spreads(load):
    def jobs(text):
        config = load(f"experiments: {{exp1: {{{text}}}}}")
        return len(parts(config.experiments["exp1"], config.jobs["exp1"]))

    assert jobs("replicates: 4") == 1 and jobs("replicates: 4, jobs: 5") == 5
    assert jobs("replicates: 800") >= 16
    assert jobs("settings: {source_rows: 20000}") >= 16


def extending(tmp_path, overlay):
    (tmp_path / "mine.yaml").write_text(overlay)
    return load_config([Path(__file__).parents[3] / "config/config.yaml", tmp_path / "mine.yaml"]).experiments


def test_an_experiment_extends_another_even_a_skipped_one(tmp_path):
    paper = extending(tmp_path, "")
    experiments = extending(
        tmp_path,
        """
        experiments:
          exp1: null
          mine:
            {extends: exp1, settings: {features: 9}, figure: {schematic: false}, domains: {a: {spread: 1}}}
          more: {extends: mine, methods: [tcm], grid: {target_rows: [5]}}
          news: {extends: exp3, domains: {a: {}}}
        """,
    )
    mine, more = experiments["mine"], experiments["more"]
    assert mine["domains"]["a"]["settings"] == paper["exp1"]["domains"]["d10"]["settings"] | {"features": 9}
    assert mine["methods"] == paper["exp1"]["methods"] and list(mine["domains"]) == ["a"]
    assert mine["figure"] == paper["exp1"]["figure"] | {"schematic": False}
    assert (list(more["methods"]), more["domains"]["target_rows=5"]["settings"]["features"]) == (["tcm"], 9)
    assert experiments["news"]["domains"]["a"]["method_params"]["tcm"]["n_clusters"] == 6


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ("a: {extends: exp11}", "experiments.a.extends: there is no experiment 'exp11'. Did you mean 'exp1'"),
        ("a: {extends: b}, b: {extends: a}", "would extend itself"),
        ("a: {extends: [exp1, exp2]}", "must be the name of one experiment"),
        ("a: {extends: exp1}", "experiments.a.domains: this key is required"),
    ],
)
def test_a_bad_extends_is_explained(tmp_path, sections, message):
    with pytest.raises(UserError, match=message):
        extending(tmp_path, f"experiments: {{{sections}}}")
