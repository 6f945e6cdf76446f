"""Message passing against exact inference, on held-out training sentences of CoNLL-2000.

    python benchmarks/sequences_messages.py CONLL2000_FOLDER

The second table times the marginals of 480 tokens with random weights, to show where messages are quicker.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from reltask.sequences import JointLabeller, span_f1
from reltask.sequences.discriminant import Discriminant, Examples, Factors
from reltask.sequences.features import spellings
from reltask.sequences.training import ChainModel, Inference
from reltask.study.problems.conll import read_conll


def timed(function, *args):
    started = time.process_time()
    return function(*args), time.process_time() - started


def chunk_f1(labeller, X, y):
    return span_f1(*([[labels[-1] for labels in own] for own in part] for part in (y, labeller.predict(X))))


def infer(model, features, lengths):
    """Each sentence's log-partition, longest first, and each task's marginals."""
    log_z = [posterior.log_partition() for _, posterior in model.posteriors(features, lengths)]
    return np.concatenate(log_z), model.marginals(features, lengths)


def accuracy_table(train, test):
    labeller, seconds = timed(JointLabeller(inference="exact").fit, *train)
    (trained,) = labeller.models_
    lengths = np.array(list(map(len, test[0])))
    features = labeller.feature_map_.transform(spellings([word for own in test[0] for word in own]), lengths)
    exact_log_z, exact = infer(trained, features, lengths)
    print(
        "| Inference | Error of log Z | Error of marginals | Same labels (%) | NP F1 |\n" + "|---" * 5 + "|"
    )
    for inference in [Inference("exact"), *(Inference("messages", sweeps) for sweeps in (1, 3, 10, 30))]:
        labeller.models_ = [replace(trained, inference=inference)]
        log_z, marginals = infer(labeller.models_[0], features, lengths)
        pairs = list(zip(marginals, exact, strict=True))
        distance = np.mean([np.abs(own - true).sum(axis=1) / 2 for own, true in pairs])
        same = np.mean([own.argmax(axis=1) == true.argmax(axis=1) for own, true in pairs])
        name = "exact" if inference.method == "exact" else f"messages, max_sweeps={inference.max_sweeps}"
        error = np.abs(log_z - exact_log_z).mean()
        print(
            f"| {name} | {error:.3f} | {distance:.4f} | {100 * same:.2f} | {chunk_f1(labeller, *test):.2f} |"
        )
    passed, longer = timed(JointLabeller(inference="messages").fit, *train)
    print(
        f"\nTrained with messages too: NP F1 {chunk_f1(passed, *test):.2f} after {passed.n_iter_} iterations "
        f"(converged: {passed.converged_}), in {longer / seconds:.0f} times the time.\n"
    )


def speed_table():
    rng = np.random.default_rng(0)
    lengths, features = np.full(20, 24), np.arange(480, dtype=np.int32)[:, None]
    print("| Labels per task | Exact (ms) | Messages (ms) |\n|---|---|---|")
    for sizes in [44, 3], [44, 22, 3], [44, 22, 9], [44, 22, 9, 3], [44, 22, 9, 9]:
        labels = np.array([rng.integers(size, size=len(features)) for size in sizes])
        discriminant = Discriminant(Examples(features, lengths, labels, sizes), Factors(True, True))
        theta = rng.normal(size=len(discriminant.evidence))
        models = [ChainModel(discriminant, theta, Inference(name), 0, True) for name in ("exact", "messages")]
        times = [min(timed(model.marginals, features, lengths)[1] for _ in range(2)) for model in models]
        print(f"| {' x '.join(map(str, sizes))} | {1000 * times[0]:.0f} | {1000 * times[1]:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds CoNLL-2000's train.txt")
    content = (parser.parse_args().folder / "train.txt").read_bytes()
    every = read_conll(content, "train.txt", ["word", "pos", "chunk"])
    sentences = [
        [token.fields for token in every[at]] for at in np.random.default_rng(0).permutation(len(every))
    ]
    X = [[word for word, _, _ in own] for own in sentences]
    y = [[(tag, chunk if chunk.endswith("-NP") else "O") for _, tag, chunk in own] for own in sentences]
    accuracy_table((X[:223], y[:223]), (X[-1000:], y[-1000:]))
    speed_table()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
