"""The pipeline: each task's chain reads the labels that the chains before it predicted."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, Options

from reltask.sequences.base import Labeller
from reltask.sequences.discriminant import Examples, Factors
from reltask.sequences.features import Features, TokenFeatures, ngrams
from reltask.sequences.training import ChainModel
from reltask.support.arrays import Floats, Ints

_LONGEST_NGRAM = 3


@dataclass(kw_only=True, repr=False, eq=False)
class Cascade(Labeller):
    """Linear-chain CRFs in a row. Each sees n-grams of earlier tasks' labels up to `window` tokens away.

    Later chains learn from labels predicted by cross-validation over `folds` folds, which are about as
    wrong as those they will meet; with `folds=0` they learn from the true labels.
    `alpha` penalises the last chain and `helper_alpha` the others.
    """

    window: int = 2
    folds: int = 4
    alpha: float = 0.005
    helper_alpha: float = 0.01
    loss: str = "log"
    margin: float = 6.0
    edge_factors: bool = True

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Labeller._parameter_constraints,
        "window": [Interval(Integral, 0, 5, closed="both")],
        "folds": [Options(Integral, {0}), Interval(Integral, 2, 20, closed="both")],
    }

    def _fit(self, examples: Examples) -> list[ChainModel]:
        features, lengths = examples.features, examples.lengths
        templates = [t for length in range(1, _LONGEST_NGRAM + 1) for t in ngrams("tag", length, self.window)]
        models = []
        self.tag_maps_: list[tuple[TokenFeatures, int]] = []
        for task, size in enumerate(examples.sizes[:-1]):
            own = Examples(features, lengths, examples.labels[[task]], [size])
            models.append(self._train_helper(own))
            tags = self._training_tags(own)
            tag_map = TokenFeatures(templates, {"tag": (self.classes_[task], tags)}, lengths)
            self.tag_maps_.append((tag_map, int(features.max()) + 1))
            features = self._with_tags(features, lengths, task, tags)
        last = Examples(features, lengths, examples.labels[-1:], examples.sizes[-1:])
        return [*models, self._train(last, Factors(edges=self.edge_factors), [self.alpha])]

    def _train_helper(self, examples: Examples) -> ChainModel:
        return self._train(examples, Factors(), [self.helper_alpha])

    def _training_tags(self, examples: Examples) -> Ints:
        features, lengths, tags = examples.features, examples.lengths, examples.labels[0].copy()
        folds = min(self.folds, len(lengths))
        for fold in range(folds if folds > 1 else 0):
            sentences = np.arange(len(lengths)) % folds == fold
            tokens = np.repeat(sentences, lengths)
            rest = features[~tokens], lengths[~sentences], examples.labels[:, ~tokens]
            model = self._train_helper(Examples(*rest, examples.sizes))
            tags[tokens] = model.label(features[tokens], lengths[sentences], self.decoding)[0]
        return tags

    def _with_tags(self, features: Features, lengths: Ints, task: int, tags: Ints) -> Features:
        tag_map, first_number = self.tag_maps_[task]
        added = tag_map.transform({"tag": (self.classes_[task], tags)}, lengths)
        return np.hstack([features, np.where(added < 0, added, added + first_number)])

    def _run(self, features: Features, lengths: Ints) -> tuple[Sequence[Features], Sequence[Ints]]:
        """What each chain reads, and the labels that it gives."""
        inputs, labels = [features], []
        for task, model in enumerate(self.models_):
            labels.append(model.label(inputs[-1], lengths, self.decoding)[0])
            if task < len(self.tag_maps_):
                inputs.append(self._with_tags(inputs[-1], lengths, task, labels[-1]))
        return inputs, labels

    def _label(self, features: Features, lengths: Ints) -> Ints:
        return np.array(self._run(features, lengths)[1])

    def _marginals(self, features: Features, lengths: Ints) -> list[Floats]:
        inputs = self._run(features, lengths)[0]
        return [model.marginals(own, lengths)[0] for model, own in zip(self.models_, inputs, strict=True)]
