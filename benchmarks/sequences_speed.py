"""CPU time of one gradient, with its share of L-BFGS, against CRFsuite's on the same features.

python benchmarks/sequences_speed.py CONLL2000_FOLDER
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pycrfsuite
from threadpoolctl import threadpool_limits

from reltask.sequences.discriminant import Discriminant, Examples, Factors
from reltask.sequences.features import WORD_TEMPLATES, TokenFeatures, attribute, spellings
from reltask.sequences.training import Inference, SoftmaxMargin
from reltask.study.problems.conll import read_conll
from reltask.support.lbfgs import minimise

ALPHA = 0.05
ITERATIONS = 12


def ours(features, lengths, columns):
    coded = [attribute(column) for column in columns]
    examples = Examples(features, lengths, np.array([at for _, at in coded]), [len(own) for own, _ in coded])
    discriminant = Discriminant(examples, Factors(density=0))  # the weights that CRFsuite has
    objective = SoftmaxMargin(discriminant, examples, [ALPHA] * len(columns), "log", 0, Inference())
    times = []

    def timed(theta):
        found = objective(theta)
        times.append(time.process_time())
        return found

    minimise(timed, 0 * objective.curvature, objective.curvature, ITERATIONS, tol=0)
    return (times[-1] - times[0]) / (len(times) - 1)


def crfsuite(features, lengths, columns):
    times, evaluations = [], []

    class Trainer(pycrfsuite.Trainer):
        def message(self, message):
            if self.logparser.feed(message) == "iteration":
                times.append(time.process_time())
                evaluations.append(self.logparser.last_iteration["linesearch_trials"])

    trainer = Trainer(
        params={"c2": ALPHA, "max_iterations": ITERATIONS, "feature.possible_transitions": True}
    )
    labels, ends = np.array(["|".join(own) for own in zip(*columns, strict=True)]), np.cumsum(lengths)[:-1]
    for items, own in zip(np.split(features.astype(str), ends), np.split(labels, ends), strict=True):
        trainer.append(items.tolist(), own.tolist())
    trainer.train("")
    return (times[-1] - times[0]) / sum(evaluations[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds CoNLL-2000's train.txt")
    parser.add_argument("--sentences", type=int, default=447)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    content = (args.folder / "train.txt").read_bytes()
    sentences = read_conll(content, "train.txt", ["word", "pos", "chunk"])[: args.sentences]
    words, tags, chunks = zip(*(token.fields for sentence in sentences for token in sentence), strict=True)
    phrases = [chunk if chunk.endswith("-NP") else "O" for chunk in chunks]
    lengths, attributes = np.array(list(map(len, sentences))), spellings(words)
    features = TokenFeatures(WORD_TEMPLATES, attributes, lengths).transform(attributes, lengths)

    print("| Model | Labels in CRFsuite | CRFsuite (ms) | reltask (ms) | Ratio |\n|---|---|---|---|---|")
    for name, columns in {"POS chain": [tags], "NP chain": [phrases], "Factorial": [tags, phrases]}.items():
        runs = [[run(features, lengths, columns) for run in (crfsuite, ours)] for _ in range(args.repeats)]
        theirs, own = 1000 * np.median(runs, axis=0)
        labels = len(set(zip(*columns, strict=True)))
        print(f"| {name} | {labels} | {theirs:.1f} | {own:.1f} | {theirs / own:.1f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
