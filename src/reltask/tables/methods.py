"""The methods that `reltask fit` offers, all with their default priors. Imports nothing, for `--help`."""

METHODS = {
    "adaptive": "AdaptiveTransferClassifier",
    "hierarchical": "HierarchicalClassifier",
    "rsm": "RelevantSubtaskClassifier",
    "tcm": "TaskClusteringClassifier",
    "all_together": "AllTogetherClassifier",
    "single_task": "SingleTaskClassifier",
}
