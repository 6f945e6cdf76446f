import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from worlds import world

from reltask.study.problems.base import Seeds

shares = st.floats(0, 1)


def distinct(vectors):
    return len(np.unique(vectors.round(9), axis=0))


@given(shares, shares, shares)
def test_every_weight_has_the_stated_norm(spread, drift, deviation):
    weights = world(spread=spread, drift=drift, deviation=deviation, test_rows=1)["weights"]
    np.testing.assert_allclose(np.linalg.norm(weights, axis=-1), 8)


@pytest.mark.parametrize(
    ("settings", "first", "second"), [({}, 1, 3), ({"spread": 1.0}, 1, 10), ({"drift": 1.0}, 3, 3)]
)
def test_the_ends_of_the_continua(settings, first, second):
    weights = world(**settings)["weights"]
    assert (distinct(weights[:, 0]), distinct(weights[:, 1])) == (first, second)


@pytest.mark.parametrize(
    ("settings", "share"),
    [
        ({"relevance": 0.0, "spread": 1.0}, 0),
        ({"relevance": 0.0}, 1 / 3),
        ({"relevance": 0.3, "spread": 1.0}, 0.3),
    ],
)
def test_rows_marked_relevant_follow_the_target(settings, share):
    problem = world(source_rows=2000, input_noise=0.0, weight_norm=1000.0, **settings)
    agrees = (problem["X"] @ problem["weights"][0, 0] > 0) == problem["y"]
    assert problem["relevant"][problem["tasks"] > 0].mean() == pytest.approx(share, abs=0.02)
    assert agrees[problem["relevant"]].mean() > 0.99 and agrees[~problem["relevant"]].mean() < 0.8


def test_labels_follow_the_logistic_model_and_noise_comes_after():
    clean, noisy = (world(test_rows=50_000, weight_norm=2.0, input_noise=noise) for noise in (0.0, 0.5))
    fitted = LogisticRegression(C=np.inf).fit(clean["X_test"], clean["y_test"])
    np.testing.assert_allclose(fitted.coef_[0], clean["weights"][0, 0], atol=0.06)
    np.testing.assert_array_equal(clean["y_test"], noisy["y_test"])
    assert (noisy["X_test"] - clean["X_test"]).std() == pytest.approx(0.5, abs=0.01)


def test_a_larger_target_leaves_the_sources_and_test_rows_alone():
    small, large = world(target_rows=10), world(target_rows=100)
    np.testing.assert_array_equal(small["X"][10:], large["X"][100:])
    np.testing.assert_array_equal(small["X_test"], large["X_test"])


def test_rare_positives_flips_and_shifts():
    assert world(positive_rate=0.05, test_rows=50_000)["y_test"].mean() == pytest.approx(0.05, abs=0.005)
    plain, flipped = world(), world(flipped=1.0)
    np.testing.assert_array_equal(plain["y"] != flipped["y"], plain["tasks"] > 0)
    shift = world(input_shift=3.0)["X"] - plain["X"]
    np.testing.assert_allclose(np.linalg.norm(shift, axis=1), 3.0 * (plain["tasks"] > 0), atol=1e-9)


def test_each_part_of_a_seed_gives_another_stream():
    names = [
        (1, "e", "d", 0),
        (2, "e", "d", 0),
        (1, "f", "d", 0),
        (1, "e", "c", 0),
        (1, "e", "d", 1),
        (1, "ed", "", 0),
    ]
    draws = {Seeds(*name).rng(purpose).random() for name in names for purpose in ("a", "b", "a")}
    assert len(draws) == 2 * len(names)


def test_many_classes_follow_a_softmax():
    problem = world(classes=4, test_rows=50_000, weight_norm=2.0, input_noise=0.0)
    fitted = LogisticRegression(C=np.inf).fit(problem["X_test"], problem["y_test"])
    assert np.abs(fitted.decision_function(problem["X_test"]) - problem["true_logits"]).mean() < 0.05
    flipped = world(classes=4, flipped=1.0)
    np.testing.assert_array_equal(flipped["y"][10:], (world(classes=4)["y"][10:] + 1) % 4)


@pytest.mark.parametrize(
    "settings", [{"density": 0.1}, {"curvature": 1.0}, {"density": 0.2, "curvature": 0.5}]
)
def test_sparse_and_curved_logits_are_as_steep_as_stated_and_calibrated(settings):
    problem = world(features=50, test_rows=20_000, weight_norm=2.0, input_noise=0.0, **settings)
    logits = problem["true_logits"]
    assert logits.std() == pytest.approx(2, rel=0.05)
    assert LogisticRegression().fit(logits[:, None], problem["y_test"]).coef_[0, 0] == pytest.approx(
        1, abs=0.06
    )
    assert (problem["X_test"] != 0).mean() == pytest.approx(settings.get("density", 1), abs=0.01)


def test_spoiled_sources_keep_their_labels_and_the_target_is_clean():
    plain, spoiled = world(), world(spoiled=0.45)
    changed = np.unique(plain["tasks"][(plain["X"] != spoiled["X"]).any(axis=1)])
    assert len(changed) == 4 and 0 not in changed and 99999 in spoiled["X"]
    np.testing.assert_array_equal(plain["y"], spoiled["y"])


def test_kindred_sources_are_the_only_relevant_ones():
    problem = world(drift=1.0, relevance=1.0, clusters=2, kindred=1)
    assert np.unique(problem["tasks"][problem["relevant"]]).tolist() == [0, 1]
    assert distinct(problem["weights"][:, 0]) == 2


def test_a_base_rate_is_refused_where_it_would_not_hold():
    with pytest.raises(ValueError, match="positive_rate needs two classes"):
        world(classes=3, positive_rate=0.1)
