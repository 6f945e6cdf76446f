"""The Task Clustering Model (TCM) of Kaski and Peltonen, section 3, and "all together"."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, Options

from reltask.models.paper.data import SignedData
from reltask.models.paper.estimator import MixtureClassifier, with_shared_docs
from reltask.models.paper.kernels import Parameters
from reltask.models.paper.objective import single_regressions
from reltask.models.paper.predictive import Predictive
from reltask.support.arrays import Floats, Ints
from reltask.support.portable.elementary import softmax


class _ClusteredTasks(MixtureClassifier):
    n_clusters: int
    n_components: int

    def _mixtures(self, n_tasks: int) -> Ints:
        clusters = np.tile(np.arange(self.n_clusters), (n_tasks, 1))
        if self.n_components == 1:
            return single_regressions(clusters)
        return np.stack([2 * clusters, 2 * clusters + 1, clusters], axis=-1)

    def _informed_start(self, separate: Floats) -> Floats:
        """The first cluster starts at the target, and each next at the task farthest from those so far."""
        chosen = [0]
        distance = np.full(len(separate), np.inf)
        while len(chosen) < self.n_clusters:
            distance = np.minimum(distance, ((separate - separate[chosen[-1]]) ** 2).sum(axis=1))
            chosen.append(int(distance.argmax()))
        return np.repeat(separate[chosen], self.n_components, axis=0)

    def _keep(self, data: SignedData, fitted: Parameters, membership: Floats) -> Predictive:
        self.gamma_ = softmax(fitted.gamma_logits) if len(fitted.gamma_logits) else membership
        by_cluster = fitted.weights.reshape(self.n_clusters, self.n_components, -1)
        self.cluster_coef_, self.cluster_intercept_ = data.scaling.in_units_of_x(by_cluster)
        self.mixing_ = np.ones((self.n_clusters, 1))
        if self.n_components == 2:
            self.mixing_ = softmax(fitted.logits[:, None] * [1.0, 0.0])
        return Predictive(data.scaling, (self.gamma_[0, :, None] * self.mixing_).ravel(), fitted.weights)


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class TaskClusteringClassifier(_ClusteredTasks):
    """Each task comes whole from one of `n_clusters` clusters, each a mixture of two logistic regressions.

        p(task S) = sum_k gamma[S, k] prod_i p(c_i | x_i, k)

    It predicts sum_k gamma[target, k] p(c | x, k). With a prior, gamma is integrated out and `gamma_` is
    each task's posterior over the clusters.

    Parameters
    ----------
    {parameters}
    n_clusters : int, default=3
    n_components : 1 or 2, default=2
        Regressions in a cluster. 1 is the plain clustering of the paper's footnote 1.

    Attributes
    ----------
    gamma_ : ndarray of shape (n_tasks, n_clusters)
        Each task's probability of each cluster: the target first, and then `sources_`.
    mixing_ : ndarray of shape (n_clusters, n_components)
        The share of each regression in its cluster.
    cluster_coef_ : ndarray of shape (n_clusters, n_components, n_features)
    cluster_intercept_ : ndarray of shape (n_clusters, n_components)
        The regressions, in the units of X.
    {attributes}
    """

    n_clusters: int = 3
    n_components: int = 2

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **MixtureClassifier._parameter_constraints,
        "n_clusters": [Interval(Integral, 1, 1000, closed="both")],
        "n_components": [Options(Integral, {1, 2})],
    }


@with_shared_docs
class AllTogetherClassifier(_ClusteredTasks):
    """Every row counts as the target's: TCM with one cluster, so a mixture of two regressions.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    gamma_ : ndarray of shape (n_tasks, n_clusters)
        Each task's probability of each cluster: the target first, and then `sources_`.
    mixing_ : ndarray of shape (n_clusters, n_components)
        The share of each regression in its cluster.
    cluster_coef_ : ndarray of shape (n_clusters, n_components, n_features)
    cluster_intercept_ : ndarray of shape (n_clusters, n_components)
        The regressions, in the units of X.
    {attributes}
    """

    n_clusters = 1
    n_components = 2
