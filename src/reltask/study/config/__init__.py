"""From YAML files to experiments in which nothing is left to default."""
