"""The methods that `reltask fit` offers, all with their default priors. Imports nothing, for `--help`."""

NO_SOURCES = "single_task"
POOL_METHODS = ("adaptive", "hierarchical")  # any classes and width, and every task from one fit
METHODS = {
    "adaptive": "AdaptiveTransferClassifier",
    "hierarchical": "HierarchicalClassifier",
    "rsm": "RelevantSubtaskClassifier",
    "tcm": "TaskClusteringClassifier",
    "all_together": "AllTogetherClassifier",
    NO_SOURCES: "SingleTaskClassifier",
}
