"""The paper's claims at many settings: how often each verdict falls, and what decides it."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from reltask.study.analysis import statistics
from reltask.study.analysis.claims import paper
from reltask.study.analysis.claims.claim import (
    INCONCLUSIVE,
    NOT_REPRODUCED,
    NOT_RUN,
    REPRODUCED,
    VERDICTS,
    Replicates,
)
from reltask.study.analysis.figures.verdict_shares import draw_verdict_shares
from reltask.study.config.grids import SETTING
from reltask.support.csv_files import read_csv, write_csv

_GRADES = {NOT_REPRODUCED: -1, INCONCLUSIVE: 0, REPRODUCED: 1}
_VARIANTS = {"": {}, "_with_prior": paper.WITH_PRIOR}  # by the suffix of their columns


def judge_robustness(
    sweeps: Path,
    ranges: Mapping[str, Mapping[str, Any]],
    settings: Sequence[Mapping[str, float]],
    ranges_used: Mapping[str, Sequence[str]],
    folder: Path,
) -> None:
    """`sweeps` has a folder of scores for each experiment in `ranges_used`."""
    values = pd.DataFrame(settings, index=pd.RangeIndex(1, len(settings) + 1, name=SETTING))
    columns = [
        SETTING,
        "claim",
        *(f"{what}{suffix}" for suffix in _VARIANTS for what in ("verdict", "evidence")),
    ]
    verdicts = pd.DataFrame(
        [row for name in ranges_used for row in _verdicts(sweeps / name)], columns=columns
    )
    rows = []
    for claim in paper.CLAIMS:
        own = verdicts[verdicts["claim"] == claim.name].set_index(SETTING)
        row: dict[str, Any] = {"claim": claim.name, "statement": claim.statement}
        for suffix in _VARIANTS:
            found = shares(own[f"verdict{suffix}"], values[list(ranges_used.get(claim.experiment, []))])
            row |= {f"{name}{suffix}": value for name, value in found.items()}
        rows.append(row | {"experiment": claim.experiment})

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
    found |= {
        "decided_by": "",
        **dict.fromkeys(("correlation", "p_holm", "split", "reproduced_below", "reproduced_above"), math.nan),
    }
    settings = settings.loc[verdicts.index]
    settings = settings.loc[:, settings.nunique() > 1]
    if verdicts.nunique() < 2 or settings.empty or len(verdicts) < 3:
        return found

    grades = verdicts.map(_GRADES)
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


def _verdicts(sweep: Path) -> Iterator[list[Any]]:
    domains = json.loads((sweep / "provenance.json").read_bytes())["config"]["domains"]
    table = read_csv(sweep / "replicates.csv", ["domain", "method"])
    table["domain"] = table["domain"].map({name: domain["base"] for name, domain in domains.items()})
    for setting, rows in table.groupby(SETTING):
        replicates = Replicates(rows)
        for claim in paper.CLAIMS:
            if claim.experiment == sweep.name:
                judged = (claim.judge(replicates, substitutes) for substitutes in _VARIANTS.values())
                yield [setting, claim.name, *(part for own in judged for part in (own.verdict, own.evidence))]
