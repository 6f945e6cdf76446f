"""Where a saved model lies. It imports nothing slow, so a command can check its output first."""

from pathlib import Path


def model_path(path: Path | str) -> Path:
    """A model.json, given as itself or as the folder that holds it."""
    return Path(path, "model.json") if Path(path).is_dir() else Path(path)
