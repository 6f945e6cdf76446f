"""How cells spell numbers, categories and missing values."""
