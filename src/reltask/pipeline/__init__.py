"""What Snakemake runs, and when: the jobs of a config, named by everything that their results depend on."""
