"""The paper's claims at many settings: how often each verdict falls, and what decides it."""

import json
import math
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from reltask.study.analysis import statistics
from reltask.study.analysis.claims import paper
from reltask.study.analysis.claims.claim import GRADES, NOT_RUN, REPRODUCED, VERDICTS
from reltask.study.analysis.claims.replicates import IndexedTable
from reltask.study.analysis.figures.verdict_shares import draw_verdict_shares
from reltask.study.config.experiment import SETTING, Params
from reltask.support.csv_files import read_csv, write_csv

_DECIDING = ("correlation", "p_holm", "split", "reproduced_below", "reproduced_above")
_VERDICT_COLUMNS = "verdict evidence verdict_with_prior evidence_with_prior as_plotted as_plotted_with_prior"


def judge_robustness(
    sweeps: Path,
    ranges: dict[str, Params],
    settings: list[Params],
    ranges_used: dict[str, list[str]],
    folder: Path,
) -> None:
    """`sweeps` has a folder of scores for each experiment in `ranges_used`."""
    values = pd.DataFrame(settings, index=pd.RangeIndex(1, len(settings) + 1, name=SETTING))
    verdicts = _verdicts(sweeps, ranges_used)
    rows = []
    for experiment, its_claims in paper.CLAIMS.items():
        for claim in its_claims:
            by_setting = verdicts[verdicts["claim"] == claim.name].set_index(SETTING)
            row: dict[str, Any] = {"claim": claim.name, "statement": claim.statement}
            for suffix in paper.VARIANTS:
                found = shares(by_setting[f"verdict{suffix}"], values[ranges_used.get(experiment, [])])
                row |= {f"{name}{suffix}": value for name, value in found.items()}
            row["experiment"] = experiment
            for suffix in paper.VARIANTS:
                row[f"as_plotted{suffix}"] = by_setting[f"as_plotted{suffix}"].astype(float).mean()
            rows.append(row)

    claims = pd.DataFrame(rows)
    write_csv(claims, folder / "claims.csv")
    write_csv(verdicts, folder / "verdicts.csv")
    write_csv(values.reset_index(), folder / "settings.csv")
    users = {name: " ".join(own for own, used in ranges_used.items() if name in used) for name in ranges}
    spans = [{"name": name, **span, "experiments": users[name]} for name, span in ranges.items()]
    write_csv(pd.DataFrame(spans, dtype=object), folder / "ranges.csv")
    draw_verdict_shares(claims, folder / "figure")


def shares(verdicts: "pd.Series[str]", settings: pd.DataFrame) -> dict[str, Any]:
    """Both are by the setting's number. What decides most has the strongest rank correlation."""
    verdicts = verdicts[verdicts != NOT_RUN]
    found: dict[str, Any] = {"settings": len(verdicts)}
    found |= {name.replace(" ", "_"): (verdicts == name).mean() for name in VERDICTS}
    found |= {"decided_by": ""} | dict.fromkeys(_DECIDING, math.nan)
    settings = settings.loc[verdicts.index]
    settings = settings.loc[:, settings.nunique() > 1]
    if verdicts.nunique() < 2 or settings.empty or len(verdicts) < 3:
        return found

    grades = verdicts.map(GRADES)
    correlations, p_values = np.transpose([stats.spearmanr(values, grades) for _, values in settings.items()])
    strongest = int(np.abs(correlations).argmax())
    values = settings.iloc[:, strongest]
    # The cut that comes nearest to halving the settings; values up to it are "below".
    split = min(sorted(set(values))[:-1], key=lambda cut: abs((values <= cut).mean() - 0.5))
    return found | {
        "decided_by": values.name,
        "correlation": correlations[strongest],
        "p_holm": statistics.holm(p_values)[strongest],
        "split": split,
        "reproduced_below": (verdicts[values <= split] == REPRODUCED).mean(),
        "reproduced_above": (verdicts[values > split] == REPRODUCED).mean(),
    }


def _verdicts(sweeps: Path, experiments: Collection[str]) -> pd.DataFrame:
    """A row for each claim at each setting."""
    by_setting: dict[Any, dict[str, IndexedTable]] = defaultdict(dict)
    for experiment in experiments:
        domains = json.loads((sweeps / experiment / "provenance.json").read_bytes())["config"]["domains"]
        table = read_csv(sweeps / experiment / "replicates.csv", ["domain", "method"])
        table["domain"] = table["domain"].map({name: domain["base"] for name, domain in domains.items()})
        for setting, scores in table.groupby(SETTING):
            by_setting[setting][experiment] = IndexedTable.of(scores)

    rows = []
    for experiment in experiments:
        for setting, tables in by_setting.items():
            for claim in paper.CLAIMS.get(experiment, []):
                row = {SETTING: setting, "claim": claim.name}
                for suffix, substitutes in paper.VARIANTS.items():
                    row |= claim.judge(tables, experiment, substitutes).columns(suffix)
                rows.append(row)
    return pd.DataFrame(rows, columns=[SETTING, "claim", *_VERDICT_COLUMNS.split()])
