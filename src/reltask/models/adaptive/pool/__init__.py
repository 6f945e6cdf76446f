"""A pool of experts that tasks share: its priors, its posterior, and a task's place in it."""
