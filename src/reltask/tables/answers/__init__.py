"""One module for each question that `reltask fit` answers, each with a statistic made for it."""
