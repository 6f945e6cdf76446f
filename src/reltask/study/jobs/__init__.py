"""The workflow's jobs: what each depends on, and what it may replace."""
