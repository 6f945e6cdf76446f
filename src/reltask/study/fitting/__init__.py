"""Fitting and scoring the methods on each problem."""
