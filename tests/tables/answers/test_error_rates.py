"""Quick runs of benchmarks/planted_truths.py, and the statistics behind the answers."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from planted_truths import WORLDS, answers_right, flips_right, plant, simulated, with_visits
from scipy import optimize, stats
from scipy.special import log_softmax

from reltask import fit_table
from reltask.models.logits import contrasts
from reltask.tables.answers.evidence import Evidence
from reltask.tables.answers.held_out import OURS
from reltask.tables.answers.held_out_classes import HeldOutClasses
from reltask.tables.answers.random_slopes import Task, _laplace
from reltask.tables.answers.scores import evaluation_table


@pytest.fixture(scope="module")
def rates():
    """Small tables of every world, and two large ones."""
    found = defaultdict(list)
    cases = [(world, classes, 500) for world in WORLDS for classes in (2, 2, 3)]
    for seed, (world, classes, rows) in enumerate(
        [*cases, ("varying", 2, 15_000), ("rare class", 2, 15_000)]
    ):
        rng = np.random.default_rng(seed)
        planted = plant(rng, world, classes, *simulated(rng, rows))
        answers = answers_right(planted, world, folds=3 if classes == 2 else 0)
        if world in ("same", "varying"):
            answers |= flips_right(rng, planted)
        for question, own in answers.items():
            found[question] += list(own)
    return {question: np.mean(own) for question, own in found.items()}


def test_error_rates(rates):
    for question in ("target's effects covered", "shared effects covered"):
        assert 0.9 <= rates[question] <= 0.99, question
    for question in ("agreement covered", "scores covered", "strong target's effects found", "camps found"):
        assert rates[question] >= 0.9, question
    for question in ("wrong likeness", "wrong verdict", "false groups", "false clearest effect"):
        assert rates[question] <= 0.05, question
    for question in ("gain covered", "outlook covered", "recall and precision covered"):
        assert rates[question] >= 0.85, question
    for question in ("false conflict", "good model disowned", "noise trusted"):
        assert rates[question] <= 0.1, question
    assert rates["rare class doubted"] <= 0.1
    assert rates["likeness told"] > 0.5 and rates["their label suggested"] > 0.8


@pytest.mark.parametrize(("world", "visits"), [("odd target", 1), ("same", 5), ("noise", 5)])
def test_error_rates_where_the_target_is_odd_or_patients_return(world, visits):
    found = defaultdict(list)
    for seed in range(10):
        rng = np.random.default_rng([seed, visits])
        planted = with_visits(rng, plant(rng, world, 2 + seed % 2, *simulated(rng, 400)), visits)
        for question, answers in answers_right(planted, world, folds=3).items():
            found[question] += list(answers)
    assert not any(found["wrong verdict"] + found["false conflict"] + found["false clearest effect"])
    assert np.mean(found["gain covered"]) >= 0.8 and np.mean(found["scores covered"]) >= 0.8
    assert world != "odd target" or np.mean(found["conflict found"]) >= 0.5


def test_coin_flips_have_no_effect_in_a_table_too_wide_for_the_pools_own_slopes():
    rng = np.random.default_rng(0)
    table = plant(rng, "varying", 3, *simulated(rng, 3000, n_columns=12)).table
    coins = pd.DataFrame(rng.integers(2, size=(len(table), 20))).add_prefix("coin")
    result = fit_table(table.join(coins), target=0, folds=0)
    found = result.coefficients[result.coefficients["feature"].str.startswith("coin")]
    assert len(found) == 60 and ((found["odds_ratio_low"] < 1) & (found["odds_ratio_high"] > 1)).mean() >= 0.9
    assert "The clearest effect is that of x" in str(result)


def test_words_get_no_interval():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["good", "bad", "soup", "room", "staff", "bill"], 4)) for _ in range(200)]
    labels = [text.count("good") > text.count("bad") for text in texts]
    table = pd.DataFrame({"task": [0, 1] * 100, "label": labels, "text": texts, "x": rng.random(200)})
    found = fit_table(table, target=0, folds=0).coefficients.set_index("feature")
    assert found["odds_ratio_low"].dropna().index.tolist() == ["x"]
    assert found.loc["text has good", "odds_ratio"] > 1 > found.loc["text has bad", "odds_ratio"]


def test_laplaces_method_finds_scipys_mode_and_curvature():
    rng = np.random.default_rng(0)
    task, mean = Task(rng.standard_normal((40, 2)), rng.integers(3, size=40)), rng.standard_normal(4)

    def loss(weights):
        log_proba = log_softmax(task.X @ weights.reshape(2, 2) @ contrasts(3).T, axis=1)
        return ((weights - mean) ** 2).sum() / 4 - log_proba[np.arange(40), task.labels].sum()

    _, mode, covariance = _laplace(task, 3, mean, 2 * np.eye(4))
    np.testing.assert_allclose(mode, optimize.minimize(loss, mean).x, atol=1e-4)
    curvature = optimize.approx_fprime(mode, lambda at: optimize.approx_fprime(at, loss, 1e-5), 1e-4)
    np.testing.assert_allclose(np.linalg.inv(covariance), curvature, atol=0.05)


@pytest.mark.parametrize(("positives", "negatives"), [(4, 36), (200, 2000)])
def test_the_intervals_of_auc_and_accuracy_hold_the_truth(positives, negatives):
    rng, truth = np.random.default_rng(0), np.arange(positives + negatives) < positives
    true_auc, true_accuracy, covered = stats.norm.cdf(1.5 / np.sqrt(2)), stats.norm.cdf(0.75), []
    for _ in range(300):
        scores = rng.standard_normal(len(truth)) + 1.5 * truth
        log_proba = log_softmax(np.c_[0 * scores, scores - 0.75], axis=1)
        held_out = HeldOutClasses(
            truth.astype(int), np.arange(len(truth)), 0 * truth, {OURS: log_proba[None]}
        )
        found = evaluation_table(Evidence(held_out), "model").iloc[0]
        holds_auc = found["auc_low"] <= true_auc <= found["auc_high"]
        covered.append((holds_auc, found["accuracy_low"] <= true_accuracy <= found["accuracy_high"]))
    assert (np.mean(covered, axis=0) >= 0.92).all()
    assert (found["auc_high"] - found["auc_low"] > 0.25) == (positives == 4)


def test_a_rare_class_is_said_to_be_missed_and_a_threshold_catches_it():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 2))
    table = pd.DataFrame(X).add_prefix("x").assign(task=np.arange(3000) % 3)
    table["label"] = 0.8 * X[:, 0] - 3.5 > rng.logistic(size=3000)
    result = fit_table(table, target=0, folds=3)
    assert "From a probability of 0.5 it catches only 0%" in str(result) and "no less accurate" in str(result)

    cut = result.thresholds.set_index("threshold").loc[0.04]
    others = table[table["task"] > 0]
    predicted = result.model.predict(others, threshold=0.04)
    flagged = predicted["prediction"]
    assert flagged.equals(predicted["probability"] >= 0.04)
    assert flagged[others["label"]].mean() == pytest.approx(cut["recall"], abs=0.2)
    assert flagged.mean() == pytest.approx(cut["flagged"] / 1000, abs=0.05)
    assert cut["precision_low"] <= others["label"][flagged].mean() <= cut["precision_high"]


@pytest.mark.parametrize("n_patients", [75, 900])
def test_noise_in_repeated_visits_seldom_gets_an_effect_or_a_likeness(n_patients):
    effects = likenesses = 0
    for rng in map(np.random.default_rng, range(20)):
        patients = np.arange(n_patients).repeat(6)
        levels = rng.standard_normal((n_patients, 5))[patients]
        table = pd.DataFrame(levels + 0.2 * rng.standard_normal(levels.shape)).add_prefix("x")
        table = table.assign(
            task=patients % 3, item=patients, label=rng.integers(2, size=n_patients)[patients]
        )
        result = fit_table(table, target=0, folds=0, quiet=True)
        effects += "clearest effect" in str(result)
        likenesses += (result.sources["likeness"] != "cannot tell").any()
    assert effects <= 2 and likenesses <= 2
