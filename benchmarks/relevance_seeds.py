"""How far a source's relevance moves over five seeds of the search.

    python benchmarks/relevance_seeds.py [FOLDER]

The problems are five from each of twelve worlds of config/beyond.yaml, or one split of each table in FOLDER.
"""

import sys
from pathlib import Path

import numpy as np
import yaml
from real_tables import table_problems

from reltask import AdaptiveTransferClassifier
from reltask.study.fitting.classification import score
from reltask.study.problems import synthetic
from reltask.study.problems.base import Seeds

WORLDS = (
    "both_left", "exp1_right", "exp2_right", "exp1_right_norm_2", "exp2_right_norm_3", "relevance_25",
    "nothing_relevant", "target_005", "flipped_third", "near_wholly", "four_classes", "one_relevant",
)  # fmt: skip


def problems():
    if len(sys.argv) > 1:
        for path in sorted(Path(sys.argv[1]).glob("*.csv*")):
            yield path.name, next(table_problems(path, splits=1, seed=0))
        return
    transfer = yaml.safe_load((Path(__file__).parents[1] / "config/beyond.yaml").read_text())["experiments"][
        "transfer"
    ]
    for name in WORLDS:
        settings = synthetic.SyntheticSettings(**transfer["settings"] | transfer["domains"][name])
        for problem in synthetic.generate(
            settings, [Seeds(0, "relevance", name, own) for own in range(5)], {}
        ):
            yield name, problem


def main():
    found = []
    for name, problem in problems():
        models = [AdaptiveTransferClassifier(0, random_state=seed) for seed in range(5)]
        for model in models:
            score(model, problem, None)
        relevance = np.array([model.relevance_ for model in models])
        low, high = np.moveaxis([model.relevance_interval_ for model in models], 2, 0)
        moves = np.ptp(relevance, axis=0).max()
        held = ((low[:, None] <= relevance) & (relevance <= high[:, None])).mean()
        print(f"{name}: moves by {moves:.2f}; intervals hold {held:.1%} of all seeds' values", flush=True)
        found.append((moves, held))
    moves, held = np.transpose(found)
    print(
        f"At most 0.2 in {(moves <= 0.2).sum()} of {len(moves)} problems, with a median of "
        f"{np.median(moves):.2f}. Intervals hold {held.mean():.1%}."
    )


if __name__ == "__main__":
    main()
