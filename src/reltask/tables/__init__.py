"""Users' own tables: reading, typing, preprocessing, cross-validation and the model file."""
