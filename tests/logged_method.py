"""A user's method for the workflow tests. It is quick to import, logs its fits, and can be made to stall."""

import os
import time
from pathlib import Path

import numpy as np

SHARPNESS = 1.0


class MeanDifference:
    def __init__(self, name="", scale=1.0, random_state=None):
        self.name, self.scale, self.random_state = name, scale, random_state

    def fit(self, X, y):
        with Path("fits.log").open("a") as log:
            log.write(f"{self.name}\n")
        fits = len(Path("fits.log").read_text().split())
        if os.environ.get("FAIL_AT") == str(fits):
            raise ArithmeticError("told to fail")
        while Path(f"stall-at-{fits}").exists():
            Path("stalled").touch()
            time.sleep(0.05)
        # Both habits are bad, and must not change any other method's result.
        X *= (2 * y - 1)[:, None]
        self.weights_ = X.mean(axis=0) + 0.01 * np.random.standard_normal(X.shape[1])  # noqa: NPY002
        return self

    def predict_proba(self, X):
        return 1 / (1 + np.exp(np.outer(X @ self.weights_, [1, -1]) * self.scale * SHARPNESS))
