"""Models for a task with few labels, helped by other tasks that are only partly relevant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reltask.evaluation.splits import TargetKFold as TargetKFold
    from reltask.models.adaptive.classifier import AdaptiveTransferClassifier as AdaptiveTransferClassifier
    from reltask.models.adaptive.hierarchical import HierarchicalClassifier as HierarchicalClassifier
    from reltask.models.adaptive.regressor import AdaptiveTransferRegressor as AdaptiveTransferRegressor
    from reltask.models.paper.relevant_subtask import RelevantSubtaskClassifier as RelevantSubtaskClassifier
    from reltask.models.paper.single_task import SingleTaskClassifier as SingleTaskClassifier
    from reltask.models.paper.task_clustering import AllTogetherClassifier as AllTogetherClassifier
    from reltask.models.paper.task_clustering import TaskClusteringClassifier as TaskClusteringClassifier
    from reltask.study.replay import replay as replay
    from reltask.tables.api import fit_table as fit_table
    from reltask.tables.api import load_model as load_model

# Imported on first use: scikit-learn and numba take seconds, and many commands need neither.
_HOMES = {
    "AdaptiveTransferClassifier": "reltask.models.adaptive.classifier",
    "AdaptiveTransferRegressor": "reltask.models.adaptive.regressor",
    "AllTogetherClassifier": "reltask.models.paper.task_clustering",
    "HierarchicalClassifier": "reltask.models.adaptive.hierarchical",
    "RelevantSubtaskClassifier": "reltask.models.paper.relevant_subtask",
    "SingleTaskClassifier": "reltask.models.paper.single_task",
    "TaskClusteringClassifier": "reltask.models.paper.task_clustering",
    "replay": "reltask.study.replay",
    "TargetKFold": "reltask.evaluation.splits",
    "fit_table": "reltask.tables.api",
    "load_model": "reltask.tables.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reltask' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
