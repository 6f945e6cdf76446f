import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from reltask.support.errors import UserError
from reltask.tables import limits
from reltask.tables.encoders import TEXT_AXES, encode, feature_names, fit_encoders


def fitted(cells, dtype, training):
    features = pd.DataFrame({"x": pd.Series(cells, dtype=dtype)})
    encoders = fit_encoders(features, np.arange(training))
    return encoders, encode(encoders, features, np.arange(len(cells)))


def test_missing_numbers_take_the_training_mean():
    encoders, X = fitted([1, 3, None, None, 1000, None], float, training=4)
    assert feature_names(encoders) == ["x", "x is missing"]
    assert X.tolist() == [[1, 0], [3, 0], [2, 1], [2, 1], [1000, 0], [2, 1]]


def test_column_with_no_training_value_is_finite():
    assert fitted([None, None, 5], float, training=2)[1].tolist() == [[0], [0], [5]]


def test_rare_and_unseen_categories_are_an_average_row():
    encoders, X = fitted([*"bbbbaacc", "rare", "unseen", "unseen", "A"], "category", training=9)
    assert feature_names(encoders) == ["x = a, not b", "x = c, not b"]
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
    assert X.shape == (300, TEXT_AXES) == (300, len(feature_names(encoders)))
    assert abs(np.corrcoef(X[200:, 1], topics[200:])[0, 1]) > 0.9


def test_no_features_or_too_many(monkeypatch):
    with pytest.raises(UserError, match="no features"):
        fitted(["a", "b"], "category", training=2)
    with pytest.raises(UserError, match="no features"):
        fitted(["", ""], "str", training=2)
    monkeypatch.setattr(limits, "FEATURES", 2)
    with pytest.raises(UserError, match="'x' gives 3 features"):
        fitted([*"aabbccdd"], "category", training=8)
