"""From typed columns to the features that a model takes."""
