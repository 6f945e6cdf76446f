"""On a small corpus of random words in Reuters' layout."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.linalg import eigsh
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2

from reltask.study.problems import news_features, reuters
from reltask.study.problems.base import Seeds
from reltask.study.problems.corpora.catalogue import write_archive
from reltask.study.problems.news import read_news, write_news
from reltask.study.problems.news_features import SHRINKAGE, chi_squared, discriminant_axes, tf_idf
from reltask.support.errors import UserError

TOPICS = ["acq", "earn", "grain", "crude"]
SMALL = {"tasks": 3, "source_rows": 60, "test_rows": 100, "words": 50, "dimensions": 2}
SEEDS = Seeds(0, "exp3", "d01", 0)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The archive, and the original of each document. Every text is there three times."""
    rng = np.random.default_rng(0)
    vocabulary = np.array(["".join(rng.choice(list("bcdfgkmp"), 6)) + "ort" for _ in range(120)])
    members, categories, original = {"stopwords": b"the\nof\n"}, [], {}
    for number in range(600):
        topic = number % 4
        text = " ".join([*rng.choice(vocabulary[topic::4], 12), *rng.choice(vocabulary, 12)])
        copies = {
            f"training/{number}": text.encode(),
            f"test/{number}": text.encode(),
            f"test/{number + 1000}": f"The {text.upper()}S\n &lt; 12 ".encode() + b"\xfc",
        }
        members |= copies
        original |= dict.fromkeys(copies, number)
        categories += [f"{name} {TOPICS[topic]}\n" for name in copies]
    path = tmp_path_factory.mktemp("corpus") / "reuters.zip"
    write_archive(members | {"cats.txt": "".join(categories).encode()}, path)
    return path, original


def generate(corpus, **settings):
    return next(
        reuters.generate(reuters.ReutersSettings(**SMALL | settings), [SEEDS], {"reuters": corpus[0]})
    )


def test_no_test_document_or_copy_of_one_reaches_features_or_training(corpus):
    problem = generate(corpus)
    used = [
        corpus[1][name] for part in ("feature", "training", "test") for name in problem[f"{part}_documents"]
    ]
    assert len(used) == len(set(used)) == 240 + 140 + 100


def test_test_documents_do_not_influence_the_training_rows(corpus):
    news, settings = read_news(corpus[0]), reuters.ReutersSettings(**SMALL, min_words=0)
    before = reuters._problem(settings, news, SEEDS)

    def scrambled(part):
        rows = np.isin(news.names, before[f"{part}_documents"])
        counts = np.where(rows[:, None], np.roll(news.counts.toarray(), 1, axis=1), news.counts.toarray())
        topics = np.where(rows[:, None], np.roll(news.has_topic, 1, axis=1), news.has_topic)
        return reuters._problem(settings, replace(news, counts=csr_array(counts), has_topic=topics), SEEDS)

    after = scrambled("test")
    np.testing.assert_array_equal(after["X"], before["X"])
    np.testing.assert_array_equal(after["y"], before["y"])
    assert not np.allclose(after["X_test"], before["X_test"])
    assert not np.allclose(scrambled("feature")["X"], before["X"])


@pytest.mark.parametrize("relevance", [0.0, 0.6, 1.0])
def test_users_follow_the_topic_or_their_own(corpus, relevance):
    problem = generate(corpus, relevance=relevance, concentration=1e4)
    topics = np.array([TOPICS[corpus[1][name] % 4] for name in problem["training_documents"]])
    followed = np.where(problem["relevant"], "acq", np.array(["acq", "crude", "earn"])[problem["tasks"]])
    np.testing.assert_array_equal(problem["y"], topics == followed)
    assert problem["relevant"][problem["tasks"] > 0].mean() == pytest.approx(relevance, abs=0.12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"topic": "aqc"}, "Did you mean 'acq'"),
        ({"source_rows": 500}, "need 1,120 documents"),
        ({"dimensions": 4}, "4 dimensions need 5 topics"),
    ],
)
def test_impossible_settings_are_explained(corpus, settings, message):
    with pytest.raises(UserError, match=message):
        generate(corpus, **settings)


def test_the_stored_stems_give_the_same_problem(corpus, tmp_path):
    write_news(read_news(corpus[0]), tmp_path / "stems.npz")
    stored, direct = generate([tmp_path / "stems.npz"]), generate(corpus)
    assert all(np.array_equal(stored[name], direct[name]) for name in direct)


@pytest.mark.parametrize("seed", range(3))
def test_the_discriminant_axes_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    classes = rng.choice([-1, 0, 2, 5], 200, p=[0.5, 0.3, 0.15, 0.05])
    vectors = rng.random((200, 12)) * (rng.random((200, 12)) < rng.uniform(0, 0.5, (7, 12))[classes])
    theirs = LinearDiscriminantAnalysis(solver="eigen", shrinkage=SHRINKAGE).fit(vectors, classes).scalings_
    ours = discriminant_axes(csr_array(vectors), classes, 3)
    np.testing.assert_allclose(ours * np.sign(ours[0] * theirs[0, :3]), theirs[:, :3], atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_words_are_chosen_and_weighed_as_in_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    counts = csr_array(rng.poisson(np.linspace(0, 0.4, 30), (200, 30)).astype(float))
    classes, fitting = rng.choice([-1, 0, 4], 200), np.arange(0, 200, 2)
    np.testing.assert_allclose(chi_squared(counts, classes), np.nan_to_num(chi2(counts.sign(), classes)[0]))
    theirs = TfidfTransformer(sublinear_tf=True).fit(counts[fitting]).transform(counts)
    np.testing.assert_allclose(tf_idf(counts, fitting).toarray(), theirs.toarray(), rtol=1e-14)


def test_the_features_do_not_hang_on_the_axes_signs_and_last_digits(corpus, monkeypatch):
    def other_library(*arguments, **keywords):
        values, vectors = eigsh(*arguments, **keywords)
        return values, -vectors * (1 + 1e-12)

    before = generate(corpus)
    monkeypatch.setattr(news_features, "eigsh", other_library)
    np.testing.assert_array_equal(generate(corpus)["X"], before["X"])
