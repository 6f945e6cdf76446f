"""Metrics and splits, for the workflow and for `reltask fit`."""
