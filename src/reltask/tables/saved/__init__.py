"""model.json: what it holds, and how its earlier versions are read."""
