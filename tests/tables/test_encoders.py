import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from reltask.support.errors import UserError
from reltask.tables.encoding import encoders as module
from reltask.tables.encoding.encoders import encode, feature_groups, fit_encoders
from reltask.tables.encoding.text import TEXT_AXES
from reltask.tables.reading.coded import Coded
from reltask.tables.reading.features import Features


def fitted(cells, kind, training, compact=True, items=None):
    if kind is float:
        column = np.array(cells, dtype=float)
    else:
        column = pa.array(cells, pa.large_string())
        column = Coded.of(column).merged(str) if kind == "category" else column
    features, rows = Features({"x": column}, len(cells)), np.arange(training)
    encoders = fit_encoders(features.take(rows), rows if items is None else np.array(items), compact)
    return encoders, encode(encoders, features)


def test_missing_numbers_take_the_training_mean():
    encoders, X = fitted([0, 1, 3, 4, None, None, 1000, None], float, training=6)
    assert encoders[0].flags_missing
    assert X.tolist() == [[0, 0], [1, 0], [3, 0], [4, 0], [2, 1], [2, 1], [1000, 0], [2, 1]]


def test_column_with_no_training_value_is_finite():
    assert fitted([None, None, 5], float, training=2)[1].tolist() == [[0], [0], [0]]


def test_rare_and_unseen_categories_are_an_average_row():
    encoders, X = fitted([*"bbbbaacc", "rare", "unseen", "unseen", "A"], "category", training=9)
    assert encoders[0].levels == ["b", "a", "c"]
    assert X[[0, 4, 6, 11]].tolist() == [[0, 0], [1, 0], [0, 1], [1, 0]]
    assert X[8:11].tolist() == [[0.25, 0.25]] * 3
    assert "rare" not in encoders[0].model_dump_json()


def test_text_matches_scikit_learn_and_learns_from_training_rows_only():
    texts = ["Good good dog", "bad dog, Rex", "good cat", "bad cat dog", "good zebra zebra", "zebra", ""]
    encoders, X = fitted(texts, "str", training=4)
    reference = TfidfVectorizer(min_df=2, smooth_idf=False, sublinear_tf=True).fit(texts[:4])
    assert encoders[0].words == ["bad", "cat", "dog", "good"]
    np.testing.assert_allclose(X, reference.transform(texts).toarray())


def test_many_words_are_projected_on_axes_that_keep_the_topics():
    rng = np.random.default_rng(0)
    topics = rng.integers(2, size=300)
    texts = [" ".join(f"w{word}" for word in rng.integers(100, size=12) + 80 * topic) for topic in topics]
    encoders, X = fitted(texts, "str", training=200)
    assert X.shape == (300, TEXT_AXES) == (300, encoders[0].width)
    assert abs(np.corrcoef(X[200:, 1], topics[200:])[0, 1]) > 0.9


def test_no_features_or_too_many(monkeypatch):
    with pytest.raises(UserError, match="no features"):
        fitted(["a", "b"], "category", training=2)
    with pytest.raises(UserError, match="no features"):
        fitted(["", ""], "str", training=2)
    monkeypatch.setattr(module, "MOST_COMPACT_FEATURES", 2)
    with pytest.raises(UserError, match="'x' gives 3 features"):
        fitted([*"aabbccdd"], "category", training=8)


def test_a_wild_cell_does_not_fill_the_gaps_and_two_gaps_get_no_flag():
    encoders, X = fitted([*np.linspace(-1, 1, 200), 99999, None, None], float, training=203, compact=False)
    assert not encoders[0].flags_missing and abs(X[-1, 0]) < 0.1


def test_full_features_have_every_level_however_many():
    encoders, X = fitted([*"bbbaa", "new"], "category", training=5, compact=False)
    assert encoders[0].levels == ["b", "a"] and X[3:].tolist() == [[0, 1], [0, 1], [0.6, 0.4]]
    assert feature_groups(encoders, X).tolist() == ["numbers"] * 2
    encoders, X = fitted([f"v{row // 2}" for row in range(601)], "category", training=600, compact=False)
    assert X.shape == (601, 300) and X.sum(axis=1).tolist() == [1] * 600 + [0]
    assert set(feature_groups(encoders, X)) == {"levels"}


@given(
    st.lists(st.lists(st.sampled_from(["aa", "bb", "c", "!", "dd"]), max_size=6).map(" ".join), unique=True)
)
def test_words_and_pairs_match_scikit_learn(texts):
    texts = ["aa ee", "ee aa ee", *texts, "bb new aa"]
    encoders, X = fitted(texts, "str", training=len(texts) - 1, compact=False)
    reference = TfidfVectorizer(
        min_df=2, smooth_idf=False, sublinear_tf=True, ngram_range=(1, 2), token_pattern=r"\S+"
    ).fit(texts[:-1])
    order = [reference.vocabulary_[term] for term in encoders[0].terms()]
    assert len(order) == len(reference.vocabulary_)
    np.testing.assert_allclose(X.toarray(), reference.transform(texts).toarray()[:, order])


def test_a_text_that_recurs_gives_its_words_but_not_their_order():
    encoders, _ = fitted(["too loud here"] * 3 + ["once"], "str", training=4, compact=False)
    assert encoders[0].terms() == ["here", "loud", "too"]


def test_many_columns_of_counts_are_a_sparse_group():
    counts = np.random.default_rng(0).poisson(0.15, (200, 50)).astype(float)
    features = Features(
        {f"w{at}": column for at, column in enumerate(counts)} | {"age": np.arange(1.0, 51)}, 50
    )
    encoders = fit_encoders(features, np.arange(50))
    groups = feature_groups(encoders, encode(encoders, features))
    assert groups.tolist() == ["sparse"] * 200 + ["numbers"]
