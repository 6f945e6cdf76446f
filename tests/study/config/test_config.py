import random
from pathlib import Path

import pytest
import yaml

from reltask.study.config.domains import natural_order
from reltask.study.config.load import load_config
from reltask.study.config.method_checks import check_method
from reltask.study.config.yaml_files import from_command_line
from reltask.support.errors import UserError

CONFIGS = Path(__file__).parents[3] / "config"
DEFAULT = CONFIGS / "config.yaml"


@pytest.fixture
def load(tmp_path):
    def with_overlay(text, encoding="utf-8"):
        (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
        return load_config([DEFAULT, tmp_path / "mine.yaml"])

    return with_overlay


def test_the_default_is_the_paper():
    experiments = load_config([DEFAULT]).experiments
    assert list(experiments) == ["exp1", "exp1_ample", "exp2", "exp2_ample", "exp3"]
    for name, experiment in experiments.items():
        assert list(experiment["domains"]) == [f"d{number:02}" for number in range(1, 11)]
        assert experiment["replicates"] == (10 if name == "exp3" else 40)
    params = experiments["exp1"]["domains"]["d01"]["method_params"]
    assert params["rsm"] == params["tcm"] == params["single_task"] == params["all_together"]
    assert (params["rsm"]["alpha"], params["rsm"]["solver"], params["rsm_map"]) == (0, "cg", {})
    assert experiments["exp3"]["domains"]["d10"]["method_params"]["tcm"]["n_clusters"] == 6


@pytest.mark.parametrize("overlay", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_name_working_methods(overlay):
    config = load_config([DEFAULT, overlay])
    assert len(config.experiments) >= 5
    for experiment in config.experiments.values():
        for method in experiment["methods"]:
            check_method(experiment, method, config.places)


def test_a_new_experiment_needs_three_keys(load):
    new = load("experiments: {new: {kind: synthetic, methods: [tcm, rsm], domains: {only: {}}}}").experiments[
        "new"
    ]
    assert (new["replicates"], new["reference"], new["domains"]["only"]["settings"]["tasks"]) == (
        40,
        "tcm",
        10,
    )


def test_a_domain_is_one_line(load):
    domain = load("experiments: {exp1_ample: {domains: {wide: {features: 50}}}}").experiments["exp1_ample"][
        "domains"
    ]["wide"]
    assert (domain["settings"]["features"], domain["settings"]["target_rows"]) == (
        50,
        domain["settings"]["source_rows"],
    )


def test_null_removes_an_experiment_a_domain_and_a_method(load):
    config = load("methods: {rsm: null, tcm: null}\nexperiments: {exp2: null, exp1: {domains: {d03: null}}}")
    assert "exp2" not in config.experiments
    assert (
        "d03" not in config.experiments["exp1"]["domains"]
        and "d03" in config.experiments["exp1_ample"]["domains"]
    )
    assert all(experiment["reference"] == "single_task" for experiment in config.experiments.values())


def test_only_keeps_the_named_experiments_and_their_sweeps(tmp_path):
    config = load_config([DEFAULT, CONFIGS / "robustness.yaml"], from_command_line({"only": "exp2"}))
    assert (list(config.experiments), list(config.sweeps)) == (["exp2"], ["robustness/exp2"])


def test_a_method_keeps_its_look_in_every_experiment(load):
    experiments = load("""
methods: {mine: {estimator: a.B}, other: {estimator: a.C}}
experiments: {exp1: {methods: [mine, tcm, other]}, exp2: {methods: [tcm, other, rsm]}}
""").experiments
    first, second = (
        {name: own["look"] for name, own in experiments[e]["methods"].items()} for e in ("exp1", "exp2")
    )
    assert (first["tcm"], first["other"]) == (second["tcm"], second["other"])
    assert len(set((first | second).values())) == 4


def test_a_method_of_another_experiment_changes_no_look(load):
    looks = [
        load(f"""
methods: {{mine: {{estimator: a.B}}, another: {{estimator: a.C}}}}
experiments: {{exp1: {{methods: [rsm, mine]}}, exp2: {{methods: [rsm, {other}]}}}}
""").experiments["exp1"]["methods"]["mine"]["look"]
        for other in ("tcm", "another")
    ]
    assert looks == [7, 7]


def test_parameters_layer_from_preset_to_domain(load):
    config = load("""
presets: {paper: {max_iter: 7, n_init: 3}}
methods: {rsm: {params: {n_init: 4, tol: 1e-3, random_state: null}}}
experiments:
  exp1:
    method_params: {rsm: {n_init: 5}}
    domains: {d02: {method_params: {rsm: {n_init: 6}}}}
""")
    params = [
        config.experiments[e]["domains"][d]["method_params"]
        for e, d in [("exp2", "d01"), ("exp1", "d01"), ("exp1", "d02")]
    ]
    assert [(layer["tcm"]["n_init"], layer["rsm"]["n_init"]) for layer in params] == [(3, 4), (3, 5), (3, 6)]
    assert (params[0]["rsm"]["max_iter"], params[0]["rsm"]["tol"], params[0]["rsm"]["random_state"]) == (
        7,
        0.001,
        None,
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_keep_their_spelling(load, encoding):
    text = """
methods: {no: {estimator: a.B, label: 007}}
experiments:
  1.10:
    kind: reuters
    methods: [no]
    domains: {0.50: {topic: 1.10}, no: {target_rows: 010}, é: {words: 1e3}}
"""
    experiment = load(text.replace("\n", "\r\n"), encoding).experiments["1.10"]
    assert (
        list(experiment["domains"]) == ["0.50", "no", "é"] and experiment["methods"]["no"]["label"] == "007"
    )
    first, second, third = (domain["settings"] for domain in experiment["domains"].values())
    assert (first["topic"], second["target_rows"], third["words"]) == ("1.10", 10, 1000)


def test_the_command_line_is_the_last_overlay():
    config = load_config(
        [DEFAULT],
        from_command_line({"seed": 5, "experiments": {"exp1": "null", "exp2": {"replicates": "3"}}}),
    )
    assert (
        config.experiments["exp2"]["seed"],
        "exp1" in config.experiments,
        config.experiments["exp2"]["replicates"],
    ) == (
        5,
        False,
        3,
    )


def test_key_order_changes_nothing(tmp_path):
    def shuffled(tree):
        if not isinstance(tree, dict):
            return tree
        return {key: shuffled(tree[key]) for key in random.Random(0).sample(list(tree), len(tree))}

    (tmp_path / "shuffled.yaml").write_text(
        yaml.dump(shuffled(yaml.safe_load(DEFAULT.read_text())), sort_keys=False)
    )
    ordered, other = (load_config([path]).experiments for path in (DEFAULT, tmp_path / "shuffled.yaml"))
    assert repr(ordered) == repr(other)


def test_natural_order():
    assert natural_order(["n1788", "n223", "r0.5", "r0.25", "d10", "d9"]) == [
        "d9",
        "d10",
        "n223",
        "n1788",
        "r0.25",
        "r0.5",
    ]


def exp1(text):
    return f"experiments: {{exp1: {{{text}}}}}"


MISTAKES = [
    ("sed: 1", "sed: unknown key. Did you mean 'seed'?"),
    ("seed: one", "seed: must be an integer, not 'one'."),
    ("seed: true", "seed: must be an integer"),
    (
        "corpora: {source: conda}",
        "corpora.source: must be one of auto, nltk, conda-forge. Did you mean 'conda-forge'",
    ),
    ("results_dir: a{b}", "results_dir: Snakemake cannot"),
    ("experiments: [exp1]", "experiments: must hold keys and values"),
    ("experiments: {exp1: 3}", "experiments.exp1: must hold keys and values"),
    ("experiments: {exp11: {replicates: 3}}", "experiments.exp11.kind: this key is required."),
    (
        "experiments: {../up: {kind: synthetic, methods: [rsm], domains: {d: {}}}}",
        "the name becomes a folder",
    ),
    ("experiments: {EXP1: {kind: synthetic, methods: [rsm], domains: {d: {}}}}", "apart from case"),
    (exp1("replicate: 3"), "experiments.exp1.replicate: unknown key. Did you mean 'replicates'?"),
    (exp1("replicates: 0"), "experiments.exp1.replicates: must be greater than or equal to 1"),
    (exp1("replicates: 1e6"), "experiments.exp1.replicates: must be less than or equal to 10000"),
    (exp1("replicates: 10000"), "the limit is 1,000,000"),
    (exp1("kind: syntetic"), "experiments.exp1.kind: there is no kind 'syntetic'. Did you mean 'synthetic'?"),
    (exp1("methods: [rms]"), "experiments.exp1.methods: there is no method 'rms'. Did you mean 'rsm'?"),
    (exp1("methods: [rsm, rsm]"), "listed twice"),
    (exp1("methods: []"), "no method is left"),
    (exp1("methods: [rsm], reference: tcm"), "experiments.exp1.reference: there is no listed method 'tcm'"),
    (exp1("method_params: {tmc: {}}"), "experiments.exp1.method_params.tmc: there is no method"),
    (
        exp1("settings: {feature: 3}"),
        "experiments.exp1.settings.feature: unknown key. Did you mean 'features'?",
    ),
    (exp1("settings: {source_rows: 1000000000}"), "experiments.exp1.settings.source_rows: must be less than"),
    (exp1("settings: {source_rows: 1000000, tasks: 1000}"), "one problem would hold"),
    (exp1("settings: {input_noise: .nan}"), "experiments.exp1.settings.input_noise: must be a number"),
    (
        exp1("domains: {d01: {spread: 2}}"),
        "experiments.exp1.domains.d01.spread: must be less than or equal to 1",
    ),
    (exp1("domains: {d01: {tasks: 2.5}}"), "experiments.exp1.domains.d01.tasks: must be an integer"),
    (exp1("domains: {d01: 0.5}"), "experiments.exp1.domains.d01: a domain is a name with its settings"),
    (exp1("domains: {d11: }"), "experiments.exp1.domains.d11: there is no such domain to remove"),
    (exp1("figure: {x: sprad}"), "Did you mean 'spread'?"),
    ("methods: {bound: {estimator: a.B}}", "methods.bound: this name is taken"),
    ("methods: {rsm: {preset: papre}}", "methods.rsm.preset: there is no preset"),
    ("methods: {rsm: {estimator: reltask.RelevantSubtask}}", "Did you mean 'RelevantSubtaskClassifier'?"),
    ("methods: {rsm: {estimator: nowhere.Model}}", "methods.rsm.estimator: nowhere cannot be imported"),
    (
        "methods: {rsm: {params: {alhpa: 1}}}",
        "methods.rsm.params.alhpa: RelevantSubtaskClassifier takes no such",
    ),
    ("methods: {rsm: {params: {target: 3}}}", "methods.rsm.params.target: the pipeline names"),
    ("presets: {paper: {max_iter: -1}}", "presets.paper.max_iter: The 'max_iter' parameter"),
    ("methods: {rsm_map: {estimator: sklearn.svm.LinearSVC}}", "needs the methods fit and predict_proba"),
    ("methods: {rsm_map: {estimator: sklearn.naive_bayes.GaussianNB, rows: tasks}}", "takes no `tasks`"),
    ("only: [exp11]", "only: there is no experiment 'exp11'. Did you mean 'exp1'?"),
    (
        "methods: {rsm: {tune: {alhpa: [1]}}}",
        "methods.rsm.tune.alhpa: RelevantSubtaskClassifier takes no such",
    ),
    ("methods: {rsm: {tune: {alpha: [1, -1]}}}", "methods.rsm.tune.alpha: The 'alpha' parameter"),
    ("methods: {rsm: {tune: {alpha: []}}}", "methods.rsm.tune.alpha: "),
    ("methods: {rsm: {tune: {alpha: [1]}}}\n" + exp1("grid: {rsm.alpha: [1]}"), "rsm tunes it too"),
    (exp1("kind: nowhere.world"), "experiments.exp1.kind: nowhere cannot be imported"),
    ("seed: 1\nseed: 2", "line 2: the key 'seed' appears twice"),
    ("seed: [1", "not valid YAML"),
    ("a: &a [*a]", "contains itself"),
    (
        "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(9)),
        "more than the limit",
    ),
]


@pytest.mark.parametrize(("overlay", "message"), MISTAKES, ids=[message[:50] for _, message in MISTAKES])
def test_a_mistake_is_named_with_its_path(load, overlay, message):
    with pytest.raises(UserError) as error:
        config = load(overlay)
        experiment = config.experiments["exp1"]
        for method in experiment["methods"]:
            check_method(experiment, method, config.places)
    assert message in str(error.value)
