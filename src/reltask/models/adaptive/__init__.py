"""The adaptive and hierarchical classifiers."""
