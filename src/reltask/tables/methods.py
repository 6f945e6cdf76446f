"""The methods that `reltask fit` offers, all with their default priors. Imports nothing, for `--help`."""

NO_SOURCES = "single_task"
METHODS = {
    "adaptive": "AdaptiveTransferClassifier",
    "hierarchical": "HierarchicalClassifier",
    "rsm": "RelevantSubtaskClassifier",
    "tcm": "TaskClusteringClassifier",
    "all_together": "AllTogetherClassifier",
    NO_SOURCES: "SingleTaskClassifier",
}
