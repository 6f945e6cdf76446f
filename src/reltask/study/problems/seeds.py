"""Random streams that depend on names alone, never on order or position."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Seeds:
    """The randomness of one replicate: an independent stream for each purpose."""

    seed: int
    experiment: str
    domain: str
    replicate: int

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(int.from_bytes(self._digest(purpose)))

    def random_state(self, purpose: str) -> int:
        """A seed in the range that scikit-learn takes."""
        return int.from_bytes(self._digest(purpose)[:4]) >> 1

    def _digest(self, purpose: str) -> bytes:
        names = json.dumps([self.seed, self.experiment, self.domain, self.replicate, purpose])
        return hashlib.sha256(names.encode()).digest()
