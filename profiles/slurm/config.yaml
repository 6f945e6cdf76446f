# snakemake --profile profiles/slurm
# Needs `pip install ".[slurm]"` and a file system that all nodes share.
# Add slurm_account and slurm_partition under default-resources if your cluster asks for them.
executor: slurm
jobs: 100
latency-wait: 60

# Every job uses one CPU. Runtimes are in minutes.
default-resources:
  mem_mb: 4000
  runtime: 15
set-resources:
  fit_methods: {runtime: 60}

# Add no groups: the workflow packs its own jobs. A group fails as a whole, and reserves CPUs for its jobs as if
# they ran side by side.
