import numpy as np
import pytest

WORDS = {
    "DT": ["the", "a", "this"],
    "JJ": ["red", "famous", "nervous", "light", "cheerful"],
    "NN": ["dog", "station", "motion", "light", "watch", "garden"],
    "NNP": ["Oslo", "Ada", "Kenya"],
    "VBD": ["walked", "painted", "saw", "watch", "liked"],
    "IN": ["near", "with"],
    ".": ["."],
}


def _phrase(rng):
    tags = ["NNP"] if rng.random() < 0.3 else ["DT", *["JJ"] * rng.integers(3), "NN"]
    return [(tag, "I-NP" if at else "B-NP") for at, tag in enumerate(tags)]


@pytest.fixture(scope="session")
def toy_corpus():
    """Makes sentences of a small grammar: their words, and each word's (tag, chunk label)."""

    def make(count, seed=0):
        rng = np.random.default_rng(seed)
        labels = [
            [*_phrase(rng), ("VBD", "O"), *[("IN", "O")] * rng.integers(2), *_phrase(rng), (".", "O")]
            for _ in range(count)
        ]
        return [[str(rng.choice(WORDS[tag])) for tag, _ in sentence] for sentence in labels], labels

    return make
