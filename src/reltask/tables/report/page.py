"""The report of `reltask fit`."""

import platform
from dataclasses import replace
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from reltask.support.pages.grid import Grid
from reltask.support.pages.rendering import render
from reltask.tables.answers.changes import COLUMN, WORD
from reltask.tables.answers.held_out import HeldOut
from reltask.tables.answers.held_out_classes import HeldOutClasses
from reltask.tables.answers.held_out_numbers import HeldOutNumbers
from reltask.tables.answers.scores import SCORES
from reltask.tables.answers.verdicts import MARGIN
from reltask.tables.findings import Findings
from reltask.tables.listings import TOSS_UP
from reltask.tables.reading.inference.description import summary
from reltask.tables.reading.questions import without_cells
from reltask.tables.report.amounts import amount
from reltask.tables.report.curves import Curves
from reltask.tables.report.plots import Forest, HeatMap, calibration, confusion
from reltask.tables.report.scatter import Scatter
from reltask.tables.report.sentences import Sentences

_MOST_BARS = 15
_MOST_WORDS = 8  # each way
_MOST_ROWS = 60_000
_MOST_EFFECTS = 3000
_SCORE_NAMES = {
    **{"log_likelihood": "log-likelihood", "accuracy": "accuracy", "auc": "AUC", "brier": "Brier"},
    **{"rmse": "typical error", "mae": "mean error", "coverage": "in the interval"},
}


def fit_page(findings: Findings, origin: list[tuple[str, str]]) -> str:
    """It is passed on, so it holds no path and no feature value of an item. docs/sharing.md says more."""
    own, dataset, say = findings.evidence.own, findings.dataset, Sentences(findings)
    doubtful = findings.rows[findings.rows["doubtful"]].sort_values("label_probability", kind="stable")
    doubtful = doubtful.drop(columns=["role", "relevance", "doubtful"])
    if say.is_numeric:  # a number is one person's value, so the page says only which way it is off
        seems = np.where(doubtful["label"] > doubtful["suggested_label"], "too high", "too low")
        doubtful = doubtful.drop(columns=["label", "suggested_label"]).assign(seems=seems)
    predictions = findings.predictions
    if dataset.item_names is not None and dataset.item_names.name in dataset.features.columns:
        doubtful = doubtful.drop(columns="item")  # such as a sentence that is its own identifier
        predictions = predictions.drop(columns="item")
    sources = findings.sources.filter(regex="^(?!relevance)")
    effects = findings.effects
    columns, words = effects[effects["kind"] == COLUMN], effects[effects["kind"] == WORD]
    words = pd.concat([words[words["effect"] > 0][:_MOST_WORDS], words[words["effect"] < 0][:_MOST_WORDS]])
    tasks = findings.tasks if findings.tasks["group"].nunique() > 1 else findings.tasks.drop(columns="group")
    thresholds, cut = findings.thresholds, say.cut()
    return render(
        "reltask.tables.report",
        "fit.html",
        findings=findings,
        dataset=dataset,
        say=say,
        amount=amount,
        own=own,
        notes=without_cells(findings.notes),
        margin=MARGIN,
        toss_up=TOSS_UP,
        scores=findings.comparison.to_dict("records"),
        gains=Forest.of_gains(findings.comparison),
        outlook=Curves.of_outlook(findings.outlook, len(dataset.labelled_rows(findings.target))),
        stand_ins=Grid.of(_led_by(findings.stand_ins, "task", "gain")),
        score_names={name: _SCORE_NAMES[name] for name in SCORES[dataset.outcome]},
        **_plots_of_mistakes(own, dataset.classes),
        cut=cut,
        curves=cut is not None and Curves.of_thresholds(thresholds, cut["threshold"]),
        thresholds=Grid.of(thresholds[(thresholds["recall"] > 0) & (thresholds["recall"].shift(-1) != 1)]),
        agreement=Forest.of_agreement(sources.head(_MOST_BARS)),
        sources=Grid.of(_led_by(sources.dropna(axis=1, how="all"), "source", "likeness", "agreement")),
        heat_map=findings.options.all_tasks and HeatMap.of(findings.similarity),
        tasks=Grid.of(tasks.dropna(axis=1, how="all")),
        doubtful=_by_task(doubtful, "label", "suggested_label", "seems", "label_probability"),
        effects=_effects(columns[:_MOST_BARS]),
        words=_effects(
            words.sort_values(
                "difference" if say.is_numeric else "odds_ratio", ascending=False, kind="stable"
            )
        ),
        coefficients=Grid.of(findings.coefficients.head(_MOST_EFFECTS).dropna(axis=1, how="all")),
        predictions=_by_task(
            predictions, "prediction", "low", "high", *predictions.filter(like="probability")
        ),
        readings=summary(dataset.columns, most=40),
        provenance=[*origin, *_settings(findings)],
    )


def _effects(table: pd.DataFrame) -> Forest | None:
    if "class" in table:
        table = table.assign(change=table["change"] + " \u2192 " + table["class"])
    if table.empty:
        return None
    return Forest.of_differences(table) if "difference" in table else Forest.of_odds_ratios(table)


def _plots_of_mistakes(own: HeldOut | None, classes: tuple[str, ...]) -> dict[str, Any]:
    if isinstance(own, HeldOutClasses):
        return {"calibration": calibration(own), "confusion": confusion(own, classes)}
    return {"scatter": Scatter.of(own) if isinstance(own, HeldOutNumbers) else None}


def _led_by(table: pd.DataFrame, *leading: str) -> pd.DataFrame:
    """A narrow screen shows only the first columns."""
    return table[list(dict.fromkeys([*(name for name in leading if name in table), *map(str, table)]))]


def _by_task(table: pd.DataFrame, *leading: str) -> Grid:
    """Every task can be chosen. A table too long for a page keeps as many first rows of each task."""
    table = _led_by(table, "row", "task", *leading)
    if len(table) > _MOST_ROWS:
        rank = table.groupby("task").cumcount()
        table = table[rank < max(1, rank.sort_values().iloc[_MOST_ROWS])]
    grid, tasks = Grid.of(table), sorted(set(table["task"]))
    grid.columns[1] = replace(grid.columns[1], choices=tasks if len(tasks) > 1 else [])
    return grid


def _settings(findings: Findings) -> list[tuple[str, str]]:
    options = findings.options.model_dump()
    if options["task_columns"]:
        del options["task"], options["label"]
    if options["text_model"]:  # it may be a folder
        options["text_model"] = PurePath(options["text_model"]).name
    libraries = ("reltask", "numpy", "scipy", "pandas", "scikit-learn", "lightgbm")
    return [
        *(
            (f"--{name.replace('_', '-')}", ", ".join(value) if isinstance(value, list) else str(value))
            for name, value in options.items()
            if value not in (None, []) and value is not False
        ),
        ("Software", ", ".join(f"{name} {version(name)}" for name in libraries)),
        ("Python", platform.python_version()),
    ]
