"""From columns to the few numbers that the pool works on: scaled features, and learned scores."""
