"""Mixtures of logistic regressions: the one likelihood behind all four of the paper's methods."""
