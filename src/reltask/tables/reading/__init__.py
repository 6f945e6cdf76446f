"""From a file or a DataFrame to tasks, labels and typed columns."""
