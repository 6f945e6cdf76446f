"""Wide, sparse, curved and spoiled inputs."""

import lightgbm
import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from worlds import training_rows, world

from reltask import AdaptiveTransferClassifier, HierarchicalClassifier
from reltask.models.adaptive.features import regression
from reltask.models.adaptive.features.blocks import DenseBlock
from reltask.models.adaptive.features.kernel import KernelBlock
from reltask.models.adaptive.features.regression import N_FOLDS, Regression
from reltask.models.adaptive.features.trees import Growth, grow_trees
from reltask.models.adaptive.likelihood.softmax import Softmax
from reltask.models.adaptive.rows import TaskRows
from reltask.models.logits import contrasts


def fit(X, y, tasks, **parameters):
    return AdaptiveTransferClassifier(0, random_state=0, **parameters).fit(X, y, tasks)


def score(model, problem):
    return model.predict_log_proba(problem["X_test"])[
        np.arange(len(problem["y_test"])), problem["y_test"]
    ].mean()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_each_folds_regression_reaches_scikit_learns_optimum(form, n_classes, monkeypatch):
    for name, value in {"_TOLERANCE": 1e-8, "_MAX_ITER": 200, "_INTERCEPT_VARIANCE": 1e6}.items():
        monkeypatch.setattr(regression, name, value)
    X, y, _ = training_rows(world(tasks=1, target_rows=200, features=8, classes=n_classes, weight_norm=2.0))
    rows = TaskRows.of(X, y.astype(int), Softmax(n_classes), np.zeros(200, dtype=int))
    X, y = rows.X, rows.labels
    [found] = Regression(form(X), rows).path([0.5])
    for fold in range(N_FOLDS):
        train = rows.folds(N_FOLDS) != fold
        theirs = LogisticRegression(C=0.5 if n_classes == 2 else 0.25, tol=1e-8).fit(X[train], y[train])
        expected = theirs.predict_log_proba(X[~train])[np.arange(40), y[~train]]
        np.testing.assert_allclose(found.log_likelihood[~train], expected, atol=0.01)


def test_contrasts_treat_all_classes_alike():
    basis = contrasts(5)
    np.testing.assert_allclose(np.linalg.norm(basis[:, None] - basis, axis=2), 1 - np.eye(5), atol=1e-12)
    np.testing.assert_allclose(contrasts(2), [[-0.5], [0.5]])


def test_an_item_stays_in_one_fold_but_a_value_that_recurs_in_a_task_does_not():
    items = np.random.default_rng(0).standard_normal((50, 3))
    X = np.vstack([items, items[::-1], np.ones((20, 3))])
    rows = TaskRows.of(X, np.arange(120) % 2, Softmax(2), np.repeat([0, 1, 2], [50, 50, 20]))
    folds = rows.in_callers_order(rows.folds(N_FOLDS))
    np.testing.assert_array_equal(folds[:50], folds[50:100][::-1])
    assert np.bincount(folds[100:]).tolist() == [4] * N_FOLDS


def test_items_that_every_task_labels_alike_by_chance_give_no_confidence():
    rng = np.random.default_rng(0)
    items, labels = rng.standard_normal((150, 600)), rng.integers(2, size=150)
    model = fit(np.tile(items, (4, 1)), np.tile(labels, 4), np.repeat(np.arange(4), 150))
    assert np.abs(model.predict_proba(rng.standard_normal((200, 600))) - 0.5).mean() < 0.08


@pytest.mark.parametrize("estimator", [AdaptiveTransferClassifier, HierarchicalClassifier])
def test_no_feature_of_a_wide_table_is_dropped(estimator):
    problem = world(features=1200, tasks=4, source_rows=500, relevance=1.0, test_rows=1000)
    X, y, tasks = training_rows(problem)
    models = estimator(0).fit(X, y, tasks), LogisticRegression(C=0.01).fit(X, y)
    ours, pooled = (
        roc_auc_score(problem["y_test"], one.predict_proba(problem["X_test"])[:, 1]) for one in models
    )
    assert ours > pooled - 0.02


def test_sparse_tasks_that_oppose_each_other_are_told_apart():
    problem = world(
        features=300, density=0.05, relevance=1.0, flipped=0.5, tasks=9, source_rows=250, target_rows=30
    )
    model = fit(*training_rows(problem))
    alike = np.bincount(problem["tasks"], problem["relevant"])[1:] > 0
    assert model.score(problem["X_test"], problem["y_test"]) > 0.78
    assert model.relevance_[alike].min() > 0.7 > 0.1 > model.relevance_[~alike].max()


def test_a_target_learns_words_that_mean_something_else_to_its_sources():
    settings = {"features": 200, "density": 0.1, "relevance": 0.0, "clusters": 2, "kindred": 0}
    problem = world(target_rows=300, source_rows=400, tasks=6, **settings)
    X, y, tasks = training_rows(problem)
    alone = LogisticRegression().fit(X[:300], y[:300]).decision_function(problem["X_test"])
    ours = fit(X, y, tasks).predict_proba(problem["X_test"])[:, 1]
    assert roc_auc_score(problem["y_test"], ours) > roc_auc_score(problem["y_test"], alone) - 0.03


def test_a_kernel_is_used_only_where_the_boundary_bends():
    curved = world(curvature=1.0, relevance=1.0, weight_norm=4.0)
    model = fit(*training_rows(curved))
    assert not model.linear_ and score(model, curved) > -0.45
    assert all(fit(*training_rows(world(replicate, spread=1.0))).linear_ for replicate in range(3))


def test_a_kernels_landmarks_are_no_rows():
    X = np.repeat(np.random.default_rng(0).standard_normal((60, 3)) * [1, 5, 0.2], 3, axis=0)
    block = KernelBlock.of(X, np.arange(len(X)), DenseBlock.of(X, np.arange(3), np.arange(len(X))), 400)
    assert len(block.landmarks) == 20
    assert np.linalg.norm(block.landmarks[:, None] - block.numbers.transform(X), axis=2).min() > 0.01


@pytest.mark.parametrize("n_classes", [2, 3])
def test_saved_trees_predict_what_lightgbms_own_do(n_classes, monkeypatch):
    X, y, tasks = training_rows(world(classes=n_classes, relevance=1.0, curvature=1.0))
    rows, grown, cv = TaskRows.of(X, y.astype(int), Softmax(n_classes), tasks), [], lightgbm.cv
    monkeypatch.setattr(lightgbm, "cv", lambda *given, **named: grown.append(cv(*given, **named)) or grown[0])
    block, _, held_out = grow_trees(rows, np.arange(5), np.zeros((len(y), n_classes - 1)), Growth(0.1, 10, 2))
    boosters = grown[0]["cvbooster"]
    theirs = np.array(boosters.predict(rows.X, raw_score=True, num_iteration=boosters.best_iteration))
    theirs = theirs.reshape(3, len(y), -1)
    np.testing.assert_allclose(block.transform(rows.X), theirs.mean(axis=0), atol=1e-9)
    np.testing.assert_allclose(held_out, theirs[rows.folds(3), np.arange(len(y))], atol=1e-9)


def test_trees_find_a_step_among_many_columns_and_a_misleading_source_is_still_discounted():
    rng = np.random.default_rng(0)
    tasks = np.repeat(range(6), [20, 600, 600, 600, 600, 600])
    X, X_test = np.split(rng.standard_normal((len(tasks) + 1000, 30)), [len(tasks)])
    y, y_test = ((rows[:, 0] > 0.5) | (rows[:, 1] < -1) for rows in (X, X_test))
    assert fit(X, y ^ (tasks == 5), tasks).score(X_test, y_test) > 0.97


def test_large_values_keep_their_order_and_a_wild_one_stays_small():
    block = DenseBlock.of(np.linspace(0, 10, 101)[:, None], np.arange(1), np.arange(101))
    values = block.transform(np.array([[100.0], [1000.0], [1e9]]))[:, 0]
    assert (np.diff(values) > 1).all() and values[-1] < 40


@pytest.mark.parametrize(
    "spoil", ["wild cell", "source in other units", "target in other units", "rare flag"]
)
def test_spoiled_inputs_cost_the_target_nothing(spoil):
    problem = world(relevance=1.0, target_rows=40, tasks=4, weight_norm=4.0)
    X, y, tasks = training_rows(problem)
    clean, X, X_test = score(fit(X, y, tasks), problem), X.copy(), problem["X_test"].copy()
    strongest = np.abs(problem["weights"][0, 0]).argmax()
    if spoil == "wild cell":
        X[-1, strongest] = 99999
    elif spoil == "rare flag":
        X, X_test = np.c_[X, np.arange(len(X)) > len(X) - 3], np.c_[X_test, np.ones(len(X_test))]
    else:
        X[tasks == spoil.startswith("source"), strongest] *= 1000
        X_test[:, strongest] *= 1000 if spoil.startswith("target") else 1
    assert score(fit(X, y, tasks), problem | {"X_test": X_test}) > clean - 0.06


def test_coefficients_are_in_the_targets_own_units():
    X, y, tasks = training_rows(world(relevance=1.0, target_rows=300, tasks=4, weight_norm=2.0))
    X[tasks == 0, 0] = 1000 * X[tasks == 0, 0] + 5e4
    model = HierarchicalClassifier(0).fit(X, y, tasks)
    logits = np.diff(model.predict_log_proba(X[:300]))[:, 0]
    np.testing.assert_allclose(X[:300] @ model.coef_[0] + model.intercept_, logits, rtol=0.08)


def test_sparse_and_dense_input_give_the_same_model():
    problem = world(features=200, density=0.05, tasks=3, relevance=1.0)
    X, y, tasks = training_rows(problem)
    found = [fit(form, y, tasks).predict_proba(problem["X_test"]) for form in (X.tocoo(), X.toarray())]
    np.testing.assert_allclose(*found, atol=1e-6)


def test_wrong_groups_are_named():
    with pytest.raises(ValueError, match="each of the 5 columns"):
        fit(*training_rows(world()), feature_groups=["words"] * 4)
