"""Summaries, tests, claims, figures and the report, all computed from tables."""
