"""The report and the summary that `reltask fit` writes."""
