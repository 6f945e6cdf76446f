"""Estimators, likelihoods and solvers. Nothing here knows of files, the config or Snakemake."""
