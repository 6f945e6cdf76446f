"""Everything that is published for one experiment, from what its fitting jobs recorded."""

import json
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reltask.study.analysis import tables
from reltask.study.analysis.figures.heat_map import draw_heat_map
from reltask.study.analysis.figures.ranks import draw_ranks
from reltask.study.analysis.figures.schematic import draw_schematic
from reltask.study.analysis.figures.scores import draw_scores
from reltask.study.analysis.latex import summary_tex
from reltask.study.analysis.variants import Variants
from reltask.study.config.experiment import Experiment
from reltask.study.config.grids import spelled
from reltask.study.config.layout import varied
from reltask.study.fitting.metrics import BOUND, METRICS, TUNED, headline
from reltask.study.jobs.files import result_files
from reltask.study.jobs.fingerprints import Code
from reltask.support.csv_files import write_csv
from reltask.support.files import write_text

KEYS = ["domain", "replicate", "method"]


def analyse_experiment(
    experiment: Experiment, code: Code, commit: str | None, fits: Sequence[str | Path], folder: Path
) -> None:
    metrics, main_metric = METRICS[experiment["scoring"]], headline(experiment["scoring"])
    scores, provenance = collect_scores(experiment, code, commit, fits, folder)
    replicates = _replicate_table(scores, experiment)
    beaten = tables.domains_above_the_bound(replicates, main_metric)
    replicates = replicates[(replicates["method"] != BOUND) | ~replicates["domain"].isin(beaten)]
    variants = Variants(experiment)
    distinct = variants.replicates(replicates)

    summary = tables.summary_table(replicates, metrics)
    others = sorted(experiment["methods"].keys() - {experiment["reference"]})
    tests = tables.wilcoxon_table(replicates, metrics, [(experiment["reference"], other) for other in others])
    if variants.between_values():
        tests = pd.concat([tests, tables.wilcoxon_table(distinct, metrics, variants.between_values())])
    pairs = variants.against_the_reference() + variants.between_values()
    overall = tables.overall_table(distinct, main_metric, pairs)
    ranking = tables.ranking_table(tables.regret_table(distinct, main_metric))
    if "features" in distinct:
        ranking = ranking.join(distinct.groupby("method")["features"].mean(), on="method")

    write_csv(_with_settings(summary, experiment), folder / "summary.csv")
    write_csv(tests, folder / "wilcoxon.csv")
    write_csv(overall, folder / "overall.csv")
    write_csv(tables.regret_table(replicates, main_metric), folder / "regret.csv")
    write_csv(ranking, folder / "ranking.csv")
    write_csv(scores.loc[scores["method"] != BOUND, [*KEYS, "seconds"]], folder / "timings.csv")
    outputs = result_files(experiment)
    if "calibration.csv" in outputs:
        write_csv(tables.calibration_table(scores), folder / "calibration.csv")
    write_text(folder / "summary.tex", summary_tex(distinct, overall, variants, experiment["scoring"]))

    means = summary[summary["metric"] == main_metric]
    draw_scores(means, experiment, metrics[main_metric].label, folder / "figure")
    draw_ranks(ranking, overall, variants, experiment, folder / "overall")
    if "heatmap.png" in outputs:
        draw_heat_map(means, experiment, folder / "heatmap")
    if "schematic.png" in outputs:
        draw_schematic(experiment, folder / "schematic")
    notes = [*provenance["notes"], *_caveats(ranking, variants, beaten)]
    _write_provenance(provenance | {"notes": notes, "outputs": outputs}, folder)


def _caveats(ranking: pd.DataFrame, variants: Variants, beaten: list[str]) -> list[str]:
    notes = []
    if "features" in ranking and ranking["features"].nunique() > 1:
        got = zip(ranking["method"].map(variants.labels), ranking["features"], strict=True)
        notes.append(
            "The methods did not all get the same features, since some take no sparse input. On average they "
            f"got: {'; '.join(f'{label}, {count:,.0f}' for label, count in got)}."
        )
    if variants.between_values():
        notes.append(
            "The grid varies a method's parameter. Its best value here is chosen on the test rows, which "
            "flatters that method. For a fair comparison, let `tune` choose it on the training rows."
        )
    if beaten:
        where = beaten[0] if len(beaten) == 1 else f"{len(beaten):,} domains"
        notes.append(f"The bound is left out in {where}, since a method's mean lies above it there.")
    return notes


def collect_scores(
    experiment: Experiment, code: Code, commit: str | None, fits: Sequence[str | Path], folder: Path
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Returns every score that was recorded, and the provenance."""
    parts = [json.loads(Path(path).read_bytes()) for path in fits]
    place = {domain: number for number, domain in enumerate(experiment["domains"])}
    records = [record for part in parts for record in part["records"]]
    records.sort(key=lambda record: (place[record["domain"]], record["replicate"]))
    scores = pd.DataFrame(
        {"domain": record["domain"], "replicate": record["replicate"], "method": method}
        | {name: _cell(value) if name.startswith(TUNED) else value for name, value in values.items()}
        for record in records
        for method, values in sorted(record["scores"].items())
    )
    write_csv(_with_settings(_replicate_table(scores, experiment), experiment), folder / "replicates.csv")
    provenance = {
        "experiment": experiment["name"],
        "config": experiment,
        "commit": commit,
        "python": platform.python_version(),
        "packages": code.packages,
        "sources": code.sources,
        "corpora": {name: digest for part in parts for name, digest in part["corpora"].items()},
        "files": {name: digest for part in parts for name, digest in part["files"].items()},
        "notes": list(dict.fromkeys(note for record in records for note in record["notes"])),
    }
    _write_provenance(provenance, folder)
    return scores, provenance


def _write_provenance(provenance: dict[str, Any], folder: Path) -> None:
    write_text(folder / "provenance.json", json.dumps(provenance, indent=2, ensure_ascii=False) + "\n")


def _replicate_table(scores: pd.DataFrame, experiment: Experiment) -> pd.DataFrame:
    """A metric that is only there for diagnosis is left out if no method has it."""
    known = METRICS[experiment["scoring"]]
    metrics = [name for name in known if known[name].tested or name in scores]
    flags = [flag for flag in ("converged", "fallback") if flag in scores]
    tuned = sorted(name for name in scores.columns if name.startswith(TUNED))
    return scores.reindex(columns=[*KEYS, *metrics, *flags, *tuned])


def _with_settings(table: pd.DataFrame, experiment: Experiment) -> pd.DataFrame:
    """Appends a column for each grid key, and each other setting or parameter that varies."""
    values = varied(experiment["domains"])
    cells = [
        {key: spelled(value) if isinstance(value, list | dict) else value for key, value in own.items()}
        for own in values.values()
    ]
    columns = pd.DataFrame(cells, index=list(values), dtype=object)
    return table.join(columns, on="domain", suffixes=("", "_setting"))


def _cell(value: Any) -> Any:
    """A chosen None must not look like a method that has no such parameter."""
    return spelled(value) if value is None or isinstance(value, list | dict) else value
