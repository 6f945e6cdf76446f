"""Questions about labelled rows that were read without fault, and would still mislead a model."""
