"""model.json: the form in which a model is shared."""
