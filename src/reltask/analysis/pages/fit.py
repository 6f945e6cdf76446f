"""The report of `reltask fit`, and the answer that it opens with."""

import math
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reltask.analysis.pages.grid import Grid
from reltask.analysis.pages.rendering import render
from reltask.support.files import file_digest
from reltask.tables.methods import NO_SOURCES
from reltask.tables.study import NOT_TESTED, Study
from reltask.tables.validation import (
    HELPED,
    HURT,
    LEAST_ITEMS,
    LEAST_PER_CLASS,
    MARGIN,
    NO_DIFFERENCE,
    TOO_FEW,
    Gain,
)

_MOST_BARS = 15
_MOST_ROWS = 2000
_HEADLINES = {
    HELPED: "Transfer helped.",
    HURT: "Transfer hurt: the target's own rows predict better alone.",
    NO_DIFFERENCE: "Transfer made no real difference.",
    TOO_FEW: "There are too few rows to tell whether transfer helped.",
    NOT_TESTED: "Whether transfer helped was not tested, since --folds is 0.",
}
_NO_TRANSFER = f"{NO_SOURCES} uses no source, so there is no transfer to judge."
_AGAINST = {HELPED: "better", HURT: "worse"}


@dataclass(frozen=True)
class _Forest:
    """Estimates with intervals, on one scale from `start` to `end`."""

    rows: list[tuple[Any, ...]]  # name, estimate, low, high
    start: float
    end: float

    @classmethod
    def of(
        cls, table: pd.DataFrame, name: str, estimate: str, span: tuple[float, float] = (0, 0)
    ) -> "_Forest":
        numbers = [estimate, f"{estimate}_low", f"{estimate}_high"]
        shown = table.dropna(subset=estimate).head(_MOST_BARS)
        values = np.append(shown[numbers].to_numpy(dtype=float), span)
        start, end = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
        return cls(list(shown[[name, *numbers]].itertuples(index=False)), start, max(end, start + 1e-9))

    def x(self, value: float) -> str:
        return f"{100 * np.clip((value - self.start) / (self.end - self.start), 0, 1):.1f}%"


def answer(study: Study) -> list[str]:
    """The verdict, then the figures behind it."""
    sentences = [_NO_TRANSFER if study.model.method == NO_SOURCES else _HEADLINES[study.verdict]]
    if study.validation is not None:
        sentences += [_compare(study.model.method, gain) for gain in study.validation.gains]
    if study.verdict == TOO_FEW and (study.validation is None or math.isnan(study.validation.gains[0].low)):
        unit = "rows" if study.model.item_column is None else "items"
        sentences.append(
            f"A verdict needs {LEAST_ITEMS} labelled target {unit}, with {LEAST_PER_CLASS} of each class."
        )
    return sentences


def _compare(method: str, gain: Gain) -> str:
    interval = "" if math.isnan(gain.low) else f" (95% interval {gain.low:+.3f} to {gain.high:+.3f})"
    return (
        f"{method} against {gain.baseline}: {gain.mean:+.3f} in held-out log-likelihood per row{interval}, "
        f"{_AGAINST.get(gain.verdict, gain.verdict)}."
    )


def fit_page(study: Study, table: Path, options: Mapping[str, Any]) -> str:
    """Holds no feature value of any row, and no path but the table's name, so that it can be passed on."""
    source_rows = study.rows[study.rows["role"] == "source"].drop(columns="role").dropna(subset="relevance")
    comparison = study.comparison
    provenance = [
        ("Table", table.name.encode(errors="replace").decode()),
        *([("SHA-256", file_digest(table))] if table.is_file() else []),
        *((f"--{name}", _shown(value)) for name, value in options.items() if value not in (None, [])),
        (
            "Software",
            ", ".join(f"{name} {version(name)}" for name in ("reltask", "numpy", "scipy", "pandas")),
        ),
        ("Python", platform.python_version()),
    ]
    return render(
        "fit.html",
        study=study,
        model=study.model,
        answer=answer(study),
        margin=MARGIN,
        scores=comparison.to_dict("records"),
        gains=_Forest.of(comparison, "model", "gain", (-MARGIN, MARGIN)),
        relevance=_Forest.of(study.sources, "source", "relevance", (0, 1)),
        effects=_Forest.of(study.coefficients, "feature", "effect"),
        sources=Grid.of(study.sources),
        rows=Grid.of(source_rows.nsmallest(_MOST_ROWS, "relevance")),
        coefficients=Grid.of(study.coefficients),
        predictions=Grid.of(study.predictions.head(_MOST_ROWS).drop(columns="task")),
        provenance=provenance,
        columns=Grid.of(study.columns),
    )


def _shown(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)
