# snakemake --profile profiles/slurm
# Needs `pip install ".[slurm]"` and a file system that all nodes share.
# Add slurm_account and slurm_partition under default-resources if your cluster asks for them.
executor: slurm
jobs: 100
latency-wait: 60

# For the analysis of an experiment, the claims and the report. Runtimes are in minutes.
default-resources:
  mem_mb: 4000
  runtime: 15
set-resources:
  generate_problems: {mem_mb: 2000, runtime: 10}
  fit_methods: {mem_mb: 4000, runtime: 60}

# A batch of the paper's size takes seconds, so five are generated and fitted in one cluster job.
groups:
  generate_problems: batches
  fit_methods: batches
group-components:
  batches: 5
