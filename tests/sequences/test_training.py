"""The objective against its definition, finite differences and CRFsuite."""

import itertools

import numpy as np
import pycrfsuite
import pytest
from scipy.special import logsumexp

from reltask.sequences import potentials as scopes
from reltask.sequences import training
from reltask.sequences.discriminant import Discriminant, Examples, Factors
from reltask.sequences.features import WORD_TEMPLATES, TokenFeatures, attribute, spellings
from reltask.sequences.smoothing import likeness
from reltask.sequences.training import Inference, SoftmaxMargin, train
from reltask.sequences.weights import InputWeights
from reltask.support.lbfgs import minimise

FULL = Factors(context=True, edges=True, smoothness=2.0, density=1)


def random_case(sizes, lengths, structure=FULL, loss="log", inference=None):
    rng = np.random.default_rng(0)
    features = (rng.integers(3, size=(sum(lengths), 3)) + np.array([0, 3, 6])).astype(np.int32)
    features[0, 0] = -1
    labels = np.array([rng.integers(size, size=sum(lengths)) for size in sizes])
    examples = Examples(features, np.array(lengths), labels, sizes)
    alphas = np.linspace(0.1, 0.5, len(sizes))
    objective = SoftmaxMargin(
        Discriminant(examples, structure), examples, alphas, loss, 1.5, inference or Inference()
    )
    return objective, examples, rng.normal(0, 0.3, len(objective.penalties))


@pytest.mark.parametrize("loss", ["log", "hamming", "zero_one"])
@pytest.mark.parametrize(
    ("sizes", "structure", "method"),
    [
        ([6], Factors(), "exact"),
        ([3], FULL, "exact"),
        ([4, 3], Factors(), "exact"),
        ([3, 7], Factors(context=True), "exact"),
        ([3, 2, 3], FULL, "exact"),
        ([3, 2, 3], FULL, "messages"),
    ],
)
def test_gradient_matches_finite_differences(sizes, structure, method, loss):
    objective, _, theta = random_case(sizes, [5, 1, 3, 6, 2], structure, loss, Inference(method, 100))
    gradient = objective(theta)[1]
    for step in 1e-5 * np.random.default_rng(1).normal(size=(4, len(theta))):
        difference = (objective(theta + step)[0] - objective(theta - step)[0]) / 2
        assert difference == pytest.approx(gradient @ step, rel=1e-6 if method == "exact" else 2e-3)


@pytest.mark.parametrize(
    ("loss", "cost"),
    [
        ("log", lambda wrong: 0),
        ("hamming", lambda wrong: 1.5 * wrong),
        ("zero_one", lambda wrong: 1.5 * (wrong > 0)),
    ],
)
def test_loss_is_the_softmax_margin_over_every_labelling(loss, cost):
    objective, examples, theta = random_case([3, 2], [3], loss=loss)
    (batch,) = Inference().batches(objective.discriminant, examples.lengths)
    model = objective.discriminant
    potentials = model.potentials(theta, model.tables(theta), examples.features, batch)
    every = np.array(list(itertools.product(*[range(3)] * 3, *[range(2)] * 3))).reshape(-1, 2, 3)
    scores = [
        potentials.score(batch, labels)[0] + cost((labels != examples.labels).sum()) for labels in every
    ]
    wanted = logsumexp(scores) - potentials.score(batch, examples.labels)[0] + objective.penalties @ theta**2
    assert objective(theta)[0] == pytest.approx(wanted)


def test_objective_does_not_depend_on_the_batches(monkeypatch):
    whole, _, theta = random_case([3, 2], [7, 4, 9] * 40, loss="zero_one")
    monkeypatch.setattr(training, "_CELLS_PER_BATCH", 1)
    parts, examples, _ = random_case([3, 2], [7, 4, 9] * 40, loss="zero_one")
    assert len(list(Inference().batches(parts.discriminant, examples.lengths))) > 2
    assert parts(theta)[0] == pytest.approx(whole(theta)[0])
    np.testing.assert_allclose(parts(theta)[1], whole(theta)[1], atol=1e-9)


def test_a_step_that_underflows_is_refused():
    objective, _, theta = random_case([3, 2], [5, 4])
    assert objective(1e5 * theta)[0] == np.inf


def test_single_chain_reaches_crfsuites_optimum(toy_corpus, tmp_path):
    X, y = toy_corpus(40)
    lengths, attributes = np.array(list(map(len, X))), spellings(list(itertools.chain(*X)))
    features = TokenFeatures(WORD_TEMPLATES, attributes, lengths).transform(attributes, lengths)
    classes, codes = attribute([tag for sentence in y for tag, _ in sentence])
    examples = Examples(features, lengths, codes[None], [len(classes)])
    objective = SoftmaxMargin(
        Discriminant(examples, Factors(density=0)), examples, [0.5], "log", 0, Inference()
    )
    model = train(objective, max_iter=500, tol=1e-11)

    options = {"c2": 0.5, "feature.possible_transitions": True, "epsilon": 1e-8, "delta": 1e-10}
    trainer = pycrfsuite.Trainer(params=options, verbose=False)
    items = [part.tolist() for part in np.split(features.astype(str), np.cumsum(lengths)[:-1])]
    for own, labels in zip(items, y, strict=True):
        trainer.append(own, [tag for tag, _ in labels])
    trainer.train(str(tmp_path / "model"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "model"))
    tagger.set(items[0])

    assert model.converged
    assert objective(model.theta)[0] == pytest.approx(trainer.logparser.last_iteration["loss"], abs=1e-5)
    theirs = [[tagger.marginal(tag, at) for tag in classes] for at in range(lengths[0])]
    np.testing.assert_allclose(model.marginals(features, lengths)[0][: lengths[0]], theirs, atol=1e-4)


def test_lbfgs_solves_a_quadratic_and_says_when_it_has_not():
    rng = np.random.default_rng(0)
    root, target = rng.normal(size=(60, 30)), rng.normal(size=30)

    def quadratic(theta):
        residuals = root @ (theta - target)
        return residuals @ residuals, 2 * root.T @ residuals

    found = minimise(quadratic, np.zeros(30), np.ones(30), 200, 1e-12)
    assert found.converged
    np.testing.assert_allclose(found.theta, target, atol=1e-5)
    assert minimise(quadratic, np.zeros(30), np.ones(30), 3, 1e-12)[1:] == (3, False)


def test_only_frequent_features_get_weights_for_labels_they_never_met():
    features = np.array([[0], [0], [0], [1], [-1]], dtype=np.int32)
    inputs = InputWeights(features, np.array([0, 0, 1, 4, 2]), n_outcomes=6, density=2)
    scores = inputs.scores(np.ones(len(inputs.evidence)), np.array([[0], [1], [-1], [99]], dtype=np.int32))
    np.testing.assert_array_equal(scores.T, [[1] * 6, [0, 0, 0, 0, 1, 0], [0] * 6, [0] * 6])


def test_labels_are_alike_through_the_other_tasks_labels():
    # Tags 1 and 2 both follow tag 0 inside a chunk; tag 3 follows it too, but outside.
    labels = np.array([[0, 1, 0, 2, 0, 3], [0, 1, 0, 1, 0, 2]])
    alike = likeness(labels, np.array([1, 3, 5]), chain=0, size=4)
    np.testing.assert_allclose(alike, [[1, 0, 0, 0], [0, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]])


@pytest.mark.parametrize(("smoothness", "low", "high"), [(0, 1, np.inf), (100, 0, 0.1)])
def test_smoothness_gives_a_rare_tag_the_weights_of_a_like_one(smoothness, low, high):
    labels = np.array([[0, 1] * 30 + [0, 2] + [0, 3] * 30, [0, 1] * 31 + [0, 2] * 30])
    examples = Examples(np.zeros((122, 1), dtype=np.int32), np.full(61, 2), labels, [4, 3])
    discriminant = Discriminant(examples, Factors(smoothness=smoothness))
    model = train(SoftmaxMargin(discriminant, examples, [0.1, 0.1], "log", 0, Inference()), 200, 1e-9)
    agreement = discriminant.tables(model.theta)[scopes.agreement(0)]
    assert low < abs(agreement[1, 1] - agreement[2, 1]) < high
