"""Everything that is published for one experiment."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reltask.analysis import tables
from reltask.analysis.figures.heat_map import draw_heat_map
from reltask.analysis.figures.schematic import draw_schematic
from reltask.analysis.figures.scores import draw_scores
from reltask.analysis.latex import summary_tex
from reltask.experiments.batches import Recipe
from reltask.experiments.generating import generate
from reltask.experiments.layout import layout, varied
from reltask.experiments.scoring.metrics import BOUND, METRICS, headline
from reltask.support.csv_files import write_csv
from reltask.support.files import write_text


def collect_scores(provenance: Mapping[str, Any], fits: Sequence[Path], folder: Path) -> pd.DataFrame:
    """Writes replicates.csv and provenance.json, and returns all that the fitting jobs recorded."""
    config = provenance["config"]
    place = {domain: number for number, domain in enumerate(config["domains"])}
    records = [record for path in fits for record in json.loads(path.read_bytes())]
    records.sort(key=lambda record: (place[record["domain"]], record["replicate"]))
    scores = pd.DataFrame(
        {"domain": record["domain"], "replicate": record["replicate"], "method": method, **values}
        for record in records
        for method, values in sorted(record["scores"].items())
    )
    replicates = tables.replicate_table(scores, METRICS[config["scoring"]])
    write_csv(tables.with_keys(replicates, varied(config["domains"])), folder / "replicates.csv")
    notes = list(dict.fromkeys(note for record in records for note in record["notes"]))
    text = json.dumps({**provenance, "notes": notes}, indent=2, ensure_ascii=False)
    write_text(folder / "provenance.json", f"{text}\n")
    return scores


def analyse_experiment(provenance: Mapping[str, Any], fits: Sequence[Path], folder: Path) -> None:
    config = provenance["config"]
    metrics, main_metric = METRICS[config["scoring"]], headline(config["scoring"])
    scores = collect_scores(provenance, fits, folder)
    replicates = tables.replicate_table(scores, metrics)
    summary = tables.summary_table(replicates, metrics)
    regret = tables.regret_table(replicates, main_metric)
    means = summary[summary["metric"] == main_metric]

    write_csv(tables.with_keys(summary, varied(config["domains"])), folder / "summary.csv")
    write_text(folder / "summary.tex", summary_tex(means, config, metrics[main_metric].label))
    write_csv(tables.wilcoxon_table(replicates, metrics, config["reference"]), folder / "wilcoxon.csv")
    write_csv(regret, folder / "regret.csv")
    write_csv(tables.ranking_table(regret), folder / "ranking.csv")
    write_csv(scores.loc[scores["method"] != BOUND, [*tables.KEYS, "seconds"]], folder / "timings.csv")
    if "calibration" in scores:
        write_csv(tables.calibration_table(scores), folder / "calibration.csv")

    draw_scores(means, config, metrics[main_metric].label, folder / "figure")
    if layout(config["domains"], config["figure"]["x"]).heat_map_rows(len(config["methods"])):
        draw_heat_map(means, config, folder / "heatmap")
    if config["figure"]["schematic"]:
        names = list(config["domains"])
        weights = {}
        for domain in dict.fromkeys([names[0], names[len(names) // 2], names[-1]]):
            ((_, problem),) = generate(Recipe.of(config, domain), [0], {})
            weights[domain] = problem["weights"]
        draw_schematic(weights, config, folder / "schematic")
