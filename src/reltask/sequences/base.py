"""What every labeller shares: sentences and labels in, labels and marginals out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from reltask.sequences.discriminant import Discriminant, Examples, Factors
from reltask.sequences.features import WORD_TEMPLATES, Features, TokenFeatures, attribute, spellings
from reltask.sequences.training import EXACT, ChainModel, Inference, SoftmaxMargin, train
from reltask.support.arrays import Floats, Ints
from reltask.support.errors import UserError
from reltask.support.threads import one_thread

WordLists = Sequence[Sequence[str]]
Label = str | tuple[str, ...]

_STRENGTH = [Interval(Real, 1e-6, 1e6, closed="both")]


@dataclass(kw_only=True, repr=False, eq=False)
class Labeller(BaseEstimator, ABC):
    """Labels sentences, each a list of words. A token's labels are a tuple with one string per task, in
    pipeline order with the task of interest last, or else a plain string.

    Fitted, it has `tasks_`, the positions of the tasks that it predicts, and `classes_`, the labels of each.
    """

    decoding: str = "marginal"
    max_iter: int = 500
    tol: float = 4e-5

    loss, margin = "log", 0.0  # of a labeller that does not take them as parameters
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "alpha": _STRENGTH,
        "helper_alpha": _STRENGTH,
        "loss": [StrOptions({"log", "hamming", "zero_one"})],
        "margin": [Interval(Real, 0, 20, closed="both")],
        "edge_factors": ["boolean"],
        "decoding": [StrOptions({"marginal", "viterbi"})],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
    }

    @abstractmethod
    def _fit(self, examples: Examples) -> list[ChainModel]:
        """Returns the models that make predictions."""

    def _choose_tasks(self, n_tasks: int) -> list[int]:
        return list(range(n_tasks))

    def _label(self, features: Features, lengths: Ints) -> Ints:
        return self.models_[0].label(features, lengths, self.decoding)

    def _marginals(self, features: Features, lengths: Ints) -> list[Floats]:
        return self.models_[0].marginals(features, lengths)

    def fit(self, X: WordLists, y: Sequence[Sequence[str | Sequence[str]]]) -> Self:
        self._validate_params()
        words, lengths = _flatten(X)
        columns, self._plain_labels = _label_columns(y, lengths)
        self.tasks_ = self._choose_tasks(len(columns))
        coded = [attribute(columns[task]) for task in self.tasks_]
        self.classes_ = [list(classes) for classes, _ in coded]
        attributes = spellings(words)
        self.feature_map_ = TokenFeatures(WORD_TEMPLATES, attributes, lengths)
        examples = Examples(
            self.feature_map_.transform(attributes, lengths),
            lengths[lengths > 0],
            np.array([codes for _, codes in coded]),
            [len(classes) for classes in self.classes_],
        )
        with one_thread():
            self.models_ = self._fit(examples)
        self.n_iter_ = max(model.iterations for model in self.models_)
        self.converged_ = all(model.converged for model in self.models_)
        return self

    def predict(self, X: WordLists) -> list[list[Label]]:
        """Each token's labels for `tasks_`, as a tuple, or as a string if `fit` was given strings."""
        features, lengths = self._features(X)
        with one_thread():
            codes = self._label(features, lengths).tolist()
        columns = [[classes[code] for code in own] for classes, own in zip(self.classes_, codes, strict=True)]
        return _unflatten(columns[0] if self._plain_labels else list(zip(*columns, strict=True)), lengths)

    def predict_marginals(self, X: WordLists) -> list[list[Floats]]:
        """For each of `tasks_` and each sentence, probabilities as (tokens, the task's `classes_`)."""
        features, lengths = self._features(X)
        with one_thread():
            return [_unflatten(of_task, lengths) for of_task in self._marginals(features, lengths)]

    def _features(self, X: WordLists) -> tuple[Features, Ints]:
        check_is_fitted(self, "models_")
        words, lengths = _flatten(X)
        return self.feature_map_.transform(spellings(words), lengths), lengths

    def _train(
        self, examples: Examples, factors: Factors, alphas: Sequence[float], inference: Inference = EXACT
    ) -> ChainModel:
        discriminant = Discriminant(examples, factors)
        objective = SoftmaxMargin(discriminant, examples, alphas, self.loss, self.margin, inference)
        return train(objective, self.max_iter, self.tol)


def _flatten(X: WordLists) -> tuple[list[str], Ints]:
    for number, sentence in enumerate(X):
        if not _is_strings(sentence):
            raise UserError(f"X[{number}] must be a list of words, such as ['It', 'rains', '.'].")
    return [word for sentence in X for word in sentence], np.array(list(map(len, X)), dtype=np.int64)


def _unflatten(values: Any, lengths: Ints) -> list[Any]:
    return [values[stop - length : stop] for length, stop in zip(lengths, np.cumsum(lengths), strict=True)]


def _label_columns(y: Sequence[Sequence[Any]], lengths: Ints) -> tuple[list[tuple[str, ...]], bool]:
    """Each task's labels for all tokens, and whether they came as plain strings."""
    if len(y) != len(lengths):
        raise UserError(f"X has {len(lengths)} sentences, but y has {len(y)}.")
    rows: list[Sequence[str]] = []
    plain = True
    for number, (labels, length) in enumerate(zip(y, lengths, strict=True)):
        if isinstance(labels, str) or not hasattr(labels, "__len__") or len(labels) != length:
            raise UserError(f"y[{number}] must list the labels of each of the {length} words of X[{number}].")
        for position, label in enumerate(labels):
            plain = plain and isinstance(label, str)
            rows.append((label,) if isinstance(label, str) else label)
            if not (_is_strings(rows[-1]) and 0 < len(rows[-1]) == len(rows[0])):
                raise UserError(
                    f"y[{number}][{position}] is {label!r}, but every token needs one string for each task."
                )
    if not rows:
        raise UserError("There are no words to learn from.")
    return list(zip(*rows, strict=True)), plain


def _is_strings(values: Any) -> bool:
    is_list = hasattr(values, "__len__") and not isinstance(values, str)
    return is_list and all(isinstance(value, str) for value in values)
