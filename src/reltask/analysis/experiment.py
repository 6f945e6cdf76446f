"""Everything that is published for one experiment."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reltask.analysis import tables
from reltask.analysis.figures.schematic import draw_schematic
from reltask.analysis.figures.scores import draw_scores
from reltask.experiments.scoring.metrics import BOUND, METRICS, headline
from reltask.experiments.storage import read_problem
from reltask.support.csv_files import write_csv
from reltask.support.files import write_text


def analyse_experiment(
    provenance: Mapping[str, Any],
    fits: Mapping[str, Sequence[str]],
    schematic: Mapping[str, str],
    folder: str,
) -> None:
    """`fits` lists each domain's score files, and `schematic` the problem files to draw weights from."""
    config, output = provenance["config"], Path(folder)
    metrics, main_metric = METRICS[config["scoring"]], headline(config["scoring"])
    scores = pd.DataFrame([row for domain, paths in fits.items() for row in _read_domain(domain, paths)])
    replicates = tables.replicate_table(scores, metrics)
    summary = tables.summary_table(replicates, metrics)

    write_text(output / "provenance.json", json.dumps(provenance, indent=2, ensure_ascii=False) + "\n")
    write_csv(replicates, output / "replicates.csv")
    write_csv(summary, output / "summary.csv")
    write_csv(tables.wilcoxon_table(replicates, metrics, config["reference"]), output / "wilcoxon.csv")
    write_csv(tables.regret_table(replicates, main_metric), output / "regret.csv")
    write_csv(scores.loc[scores["method"] != BOUND, [*tables.KEYS, "seconds"]], output / "timings.csv")
    if "calibration" in scores:
        write_csv(tables.calibration_table(scores), output / "calibration.csv")
    draw_scores(
        summary[summary["metric"] == main_metric], config, metrics[main_metric].label, output / "figure"
    )
    if schematic:
        weights = {domain: read_problem(Path(path), 0)["weights"] for domain, path in schematic.items()}
        draw_schematic(weights, config, output / "schematic")


def _read_domain(domain: str, paths: Sequence[str]) -> list[dict[str, Any]]:
    rows = [{"domain": domain, **row} for path in paths for row in json.loads(Path(path).read_bytes())]
    return sorted(rows, key=lambda row: (row["replicate"], row["method"]))
