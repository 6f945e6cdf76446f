import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_limits

from reltask.sequences import Cascade, FactorialCRF, JointLabeller, LinearChainCRF
from reltask.sequences.features import TokenFeatures, attribute, ngrams
from reltask.support.errors import UserError

every_labeller = pytest.mark.parametrize(
    "labeller",
    [
        LinearChainCRF(),
        Cascade(),
        Cascade(window=0, folds=0, loss="hamming", decoding="viterbi"),
        FactorialCRF(decoding="viterbi"),
        JointLabeller(),
        JointLabeller(loss="zero_one", alpha=0.3),
        JointLabeller(inference="messages", decoding="viterbi", max_iter=15, max_sweeps=3),
    ],
    ids=repr,
)


def accuracy(model, X, y):
    pairs = zip(model.predict(X), y, strict=True)
    return np.mean(
        [a == tuple(b[t] for t in model.tasks_) for pair in pairs for a, b in zip(*pair, strict=True)]
    )


@every_labeller
def test_learns_a_grammar_and_its_marginals_agree(labeller, toy_corpus):
    model = clone(labeller).fit(*toy_corpus(30))
    X, y = toy_corpus(30, seed=1)
    assert accuracy(model, X, y) > 0.97
    for at, of_task in enumerate(model.predict_marginals(X)):
        np.testing.assert_allclose(np.vstack(of_task).sum(axis=1), 1)
        likeliest = [model.classes_[at][code] for code in of_task[0].argmax(axis=1)]
        assert likeliest == [labels[at] for labels in model.predict(X)[0]]
    assert pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)


@every_labeller
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([["Hi"]], [[("UH", "O")]]),
        ([["a"], [], ["b"]], [[("X", "B-NP")], [], [("Y", "O")]]),
        ([["a", "b"]], [[("X", "B-NP"), ("Y", "O")]]),
    ],
    ids=["one word", "no move", "one sentence"],
)
def test_the_smallest_inputs(labeller, X, y):
    model = clone(labeller).fit(X, y)
    assert accuracy(model, X, y) == 1
    assert model.predict([]) == []
    assert model.predict([[]]) == [[]]
    assert list(map(len, model.predict([["never", "", "seen"], [], ["x"]]))) == [3, 0, 1]


@pytest.mark.parametrize(
    "labeller", [Cascade(), JointLabeller(), JointLabeller(inference="messages", max_iter=15)]
)
def test_three_tasks(labeller, toy_corpus):
    def with_coarse_tags(X, y):
        return X, [[(tag, tag[0], chunk) for tag, chunk in sentence] for sentence in y]

    model = labeller.fit(*with_coarse_tags(*toy_corpus(25)))
    assert model.tasks_ == [0, 1, 2]
    assert accuracy(model, *with_coarse_tags(*toy_corpus(20, seed=1))) > 0.95


@pytest.mark.parametrize("kind", [LinearChainCRF, Cascade, FactorialCRF, JointLabeller])
def test_plain_labels_come_back_plain(kind, toy_corpus):
    X, y = toy_corpus(20)
    tags = [[tag for tag, _ in sentence] for sentence in y]
    assert kind(alpha=0.1).fit(X, tags).predict(X) == tags


def test_the_chunker_alone_ignores_the_other_task(toy_corpus):
    X, y = toy_corpus(10)
    blanked = [[("?", chunk) for _, chunk in sentence] for sentence in y]
    first, second = (LinearChainCRF().fit(X, labels).models_[0].theta for labels in (y, blanked))
    np.testing.assert_array_equal(first, second)


def test_cross_validated_tags_teach_the_cascade_to_distrust_a_poor_tagger():
    # Each word occurs once, and its tag, which gives away its chunk, is random: a new word's tag is a guess.
    rng = np.random.default_rng(0)
    X = [["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(5)] for _ in range(80)]
    y = [[[("N", "B-NP"), ("V", "O")][rng.integers(2)] for _ in sentence] for sentence in X]

    def confidence(folds):
        model = Cascade(folds=folds, alpha=1, window=0).fit(X[:60], y[:60])
        return np.vstack(model.predict_marginals(X[60:])[1]).max(axis=1).mean()

    assert confidence(folds=4) < 0.8 < 0.9 < confidence(folds=0)


def test_fits_repeat_exactly_with_any_number_of_threads(toy_corpus):
    def weights(threads):
        with threadpool_limits(threads):
            return JointLabeller().fit(*toy_corpus(60)).models_[0].theta

    np.testing.assert_array_equal(weights(1), weights(2))


def test_running_out_of_iterations_is_reported(toy_corpus):
    assert JointLabeller().fit(*toy_corpus(10)).converged_
    assert not JointLabeller(max_iter=2).fit(*toy_corpus(10)).converged_


def test_features_stop_at_the_sentences_edge_and_unseen_ones_are_dropped():
    templates = ngrams("word", 2, reach=1)
    assert templates == [(("word", -1), ("word", 0)), (("word", 0), ("word", 1))]
    known = TokenFeatures(templates, {"word": attribute(["a", "b", "c"])}, np.array([2, 1]))
    trained = known.transform({"word": attribute(["a", "b", "c"])}, np.array([2, 1]))
    assert sorted(trained.ravel()) == list(range(6))
    found = known.transform({"word": attribute(["b", "c", "a", "new"])}, np.array([2, 2]))
    np.testing.assert_array_equal(found, [[-1, -1], [-1, trained[2, 1]], [trained[0, 0], -1], [-1, -1]])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (["It rains"], [["O", "O"]], r"X\[0\] must be a list of words"),
        ([[1.0, 2.0]], [["O", "O"]], r"X\[0\] must be a list of words"),
        ([["a"]], [], "X has 1 sentences, but y has 0"),
        ([["a"], ["b", "c"]], [["O"], ["O"]], r"y\[1\] must list the labels of each of the 2 words"),
        ([["a", "b"]], [[("X", "O"), ("X",)]], r"y\[0\]\[1\]"),
        ([["a"]], [[None]], r"y\[0\]\[0\] is None"),
        ([[]], [[]], "no words"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(UserError, match=message):
        JointLabeller().fit(X, y)


def test_bad_use_is_refused():
    with pytest.raises(NotFittedError):
        Cascade().predict([["a"]])
    with pytest.raises(ValueError, match="'folds' parameter"):
        Cascade(folds=1).fit([["a"]], [["O"]])


def test_too_many_labels_are_refused_and_messages_take_over_from_exact_inference():
    def data(labels, tasks):
        return [["word"] * labels], [[(str(label),) * tasks for label in range(labels)]]

    with pytest.raises(UserError, match="Merge rare labels"):
        JointLabeller().fit(*data(200, 2))
    with pytest.raises(UserError, match="inference='messages'"):
        FactorialCRF(inference="exact").fit(*data(20, 5))
    assert FactorialCRF(max_iter=2).fit(*data(20, 5)).n_iter_ == 2
