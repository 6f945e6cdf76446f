"""Everything that is published for one experiment."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reltask.study.analysis import tables
from reltask.study.analysis.figures.heat_map import draw_heat_map
from reltask.study.analysis.figures.ranks import draw_ranks
from reltask.study.analysis.figures.schematic import draw_schematic
from reltask.study.analysis.figures.scores import draw_scores
from reltask.study.analysis.latex import summary_tex
from reltask.study.analysis.scores import (
    KEYS,
    collect_scores,
    replicate_table,
    with_settings,
    write_provenance,
)
from reltask.study.analysis.variants import Variants
from reltask.study.config.experiment import Experiment
from reltask.study.fitting.metrics import BOUND, METRICS, UNDECIDED, headline
from reltask.study.jobs.files import result_files
from reltask.study.usage.facts import Usage
from reltask.support.csv_files import write_csv
from reltask.support.files import write_text


def analyse_experiment(
    experiment: Experiment, usage: Usage, commit: str | None, fits: Sequence[str | Path], folder: Path
) -> None:
    metrics, main_metric = METRICS[experiment["scoring"]], headline(experiment["scoring"])
    scores, provenance = collect_scores(experiment, usage, commit, fits, folder)
    replicates = replicate_table(scores, experiment)
    beaten = tables.domains_above_the_bound(replicates, main_metric)
    replicates = replicates[(replicates["method"] != BOUND) | ~replicates["domain"].isin(beaten)]
    variants = Variants(experiment)
    distinct = variants.replicates(replicates)

    summary = tables.summary_table(replicates, metrics)
    others = sorted(experiment["methods"].keys() - {experiment["reference"]})
    tests = tables.wilcoxon_table(replicates, metrics, [(experiment["reference"], other) for other in others])
    if variants.between_values():
        tests = pd.concat([tests, tables.wilcoxon_table(distinct, metrics, variants.between_values())])
    overall = tables.overall_table(
        distinct, main_metric, variants.against_the_reference() + variants.between_values(), variants.worlds
    )
    ranking = tables.ranking_table(tables.regret_table(distinct, main_metric))
    if "features" in distinct:
        ranking = ranking.join(distinct.groupby("method")["features"].mean(), on="method")

    write_csv(with_settings(summary, experiment), folder / "summary.csv")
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
    notes = [*provenance["notes"], *_caveats(ranking, variants, beaten), *_undecided(replicates, experiment)]
    write_provenance(provenance | {"notes": notes, "outputs": outputs}, folder)


def _undecided(replicates: pd.DataFrame, experiment: Experiment) -> list[str]:
    if UNDECIDED not in replicates:
        return []
    notes = []
    for method, tied in replicates.dropna(subset=UNDECIDED).groupby("method")[UNDECIDED]:
        if tied.any():
            label = experiment["methods"][str(method)]["label"]
            notes.append(
                f"For {label}, `tune` could not choose in {tied.sum():,} of {len(tied):,} problems: the "
                "held-out scores were tied, or there was no row to hold out. It then took the tied value "
                "nearest the middle of its list."
            )
    return notes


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
    if len(set(variants.worlds.values())) < len(variants.worlds):
        notes.append(
            "Domains that differ only in sizes share their worlds and test rows, and their training sets are "
            "nested. The tests over all domains count each such curve once."
        )
    if beaten:
        where = beaten[0] if len(beaten) == 1 else f"{len(beaten):,} domains"
        notes.append(f"The bound is left out in {where}, since a method's mean lies above it there.")
    return notes
