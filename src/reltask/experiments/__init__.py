"""The config, the plan of jobs, and the fitting and scoring of replicates."""
