"""What Snakemake runs: a config's experiments, from their problems to the report."""
