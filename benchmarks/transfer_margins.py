"""How `adaptive` fares in a finished run of config/beyond.yaml. Takes the results folder; prints Markdown."""

import sys
from pathlib import Path

import pandas as pd

from reltask.study.analysis.statistics import mean_interval
from reltask.support.csv_files import read_csv

PEERS = ["hierarchical", "rsm_map", "tcm_map", "single_task_map", "all_together_map"]
METHODS = ["adaptive", *PEERS]
EXPERIMENTS = ["transfer", "exp1", "exp2", "exp1_ample", "exp2_ample", "exp3"]
BELOW_BEST, BELOW_SINGLE_TASK = 0.04, 0.03


def markdown(table: pd.DataFrame) -> str:
    rows = [["", *table.columns], ["---"] * (len(table.columns) + 1)]
    for name, values in table.iterrows():
        rows.append([name, *(f"{v:.3f}".replace("nan", "") if isinstance(v, float) else v for v in values)])
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)


def main(results: Path) -> None:
    found = [name for name in EXPERIMENTS if (results / name).is_dir()]
    tables = {name: read_csv(results / name / "replicates.csv", ["domain", "method"]) for name in found}
    scores = pd.concat(tables, names=["experiment", "row"]).reset_index()
    paired = scores.pivot(
        index=["experiment", "domain", "replicate"], columns="method", values="log_likelihood"
    )
    means = paired.groupby(["experiment", "domain"])[METHODS].mean()

    against_best, missed = {}, []
    for world, rows in paired.groupby(["experiment", "domain"]):
        best = means.loc[world, PEERS].idxmax()
        gap = mean_interval((rows["adaptive"] - rows[best]).to_numpy())
        against_best[world] = f"{gap.value:+.3f} [{gap.low:+.3f}, {gap.high:+.3f}]"
        for peer, margin in ((best, BELOW_BEST), ("single_task_map", BELOW_SINGLE_TASK)):
            gap = mean_interval((rows["adaptive"] - rows[peer]).to_numpy())
            if gap.value < -margin:
                verdict = "missed" if gap.high < -margin else "within the interval"
                missed.append(f"{' '.join(world)}: {gap.value:.3f} against {peer}, {verdict}")

    print(markdown(means.assign(**{"adaptive - best other": pd.Series(against_best)}).loc["transfer"]))
    regret = means.rsub(means.max(axis=1), axis=0)
    print(markdown(regret.groupby("experiment").max().rename("worst regret in {}".format)))
    print("Means beyond a margin:", *missed or ["none"], sep="\n- ", end="\n\n")

    ours = scores[(scores["experiment"] == "transfer") & (scores["method"] == "adaptive")]
    calibration = read_csv(results / "transfer/calibration.csv", ["domain", "method"]).set_index("domain")
    errors = calibration.loc[calibration["method"] == "adaptive", "calibration_error"]
    print(markdown(ours.groupby("domain")[["source_auc", "row_auc"]].mean().join(errors)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
