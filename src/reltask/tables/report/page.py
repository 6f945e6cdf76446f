"""The report of `reltask fit`."""

import platform
from dataclasses import replace
from importlib.metadata import version
from pathlib import PurePath

import pandas as pd

from reltask.support.pages.grid import Grid
from reltask.support.pages.rendering import render
from reltask.tables.answers.verdicts import MARGIN
from reltask.tables.explanation import TOSS_UP
from reltask.tables.reading.roles import summary
from reltask.tables.report.plots import Forest, HeatMap, calibration, confusion
from reltask.tables.report.sentences import Sentences
from reltask.tables.study import Study

_MOST_BARS = 15
_MOST_WORDS = 8  # each way
_MOST_ROWS = 60_000
_MOST_EFFECTS = 3000


def fit_page(study: Study, origin: list[tuple[str, str]]) -> str:
    """Holds no feature value of any row and no path, so that it can be passed on."""
    validation, dataset, method = study.validation, study.dataset, study.options.method
    labelled = study.rows[study.rows["label"] != ""].drop(columns="role").dropna(axis=1, how="all")
    doubt = next((name for name in ("label_probability", "relevance") if name in labelled), None)
    predictions = study.predictions.dropna(axis=1, how="all") if len(study.predictions) else study.predictions
    if "priority" in predictions:
        predictions = predictions.sort_values("priority", ascending=False, kind="stable")
    effects = study.effects
    columns, words = effects[effects["kind"] == "column"], effects[effects["kind"] == "word"]
    words = pd.concat([words[words["effect"] > 0][:_MOST_WORDS], words[words["effect"] < 0][:_MOST_WORDS]])
    return render(
        "reltask.tables.report",
        "fit.html",
        study=study,
        dataset=dataset,
        method=method,
        say=Sentences(study),
        margin=MARGIN,
        toss_up=TOSS_UP,
        scores=study.comparison.to_dict("records"),
        gains=validation and Forest.of_differences(study.comparison, "model", "gain"),
        stand_ins=Grid.of(study.stand_in_table),
        calibration=validation
        and calibration(validation.log_proba[method], validation.labels).to_dict("records"),
        confusion=validation and confusion(validation.log_proba[method], validation.labels, dataset.classes),
        relevance=_relevance(study.sources.head(_MOST_BARS)),
        sources=Grid.of(study.sources.mask(study.sources == "").dropna(axis=1, how="all")),
        heat_map=study.similarity and HeatMap.of(study.similarity),
        tasks=Grid.of(study.tasks.dropna(axis=1, how="all")),
        rows=doubt and _by_task(_leading(labelled.sort_values(doubt, kind="stable"), "label", doubt)),
        labelled=len(labelled),
        effects=_effects(columns[:_MOST_BARS]),
        words=_effects(words.sort_values("odds_ratio", ascending=False, kind="stable")),
        coefficients=Grid.of(study.coefficients.head(_MOST_EFFECTS).dropna(axis=1, how="all")),
        predictions=_by_task(_leading(predictions, "prediction")),
        readings=summary(dataset.columns, most=40),
        provenance=[*origin, *_settings(study)],
    )


def _relevance(sources: pd.DataFrame) -> Forest:
    remarks = [
        f"{likeness}; {share:.0%} match"
        for likeness, share in zip(sources["likeness"], sources["matching_share"], strict=True)
    ]
    return Forest.of_shares(sources, "source", "relevance", remarks)


def _effects(table: pd.DataFrame) -> Forest | None:
    if "class" in table:
        table = table.assign(change=table["change"] + " \u2192 " + table["class"])
    return Forest.of_ratios(table, "change", "odds_ratio") if len(table) else None


def _leading(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """These come right after the row and its task, where a narrow screen still shows them."""
    return table[list(dict.fromkeys(["row", "task", *columns, *map(str, table)]))]


def _by_task(table: pd.DataFrame) -> Grid:
    """Every task can be chosen. A table too long for a page keeps as many first rows of each task."""
    if len(table) > _MOST_ROWS:
        rank = table.groupby("task").cumcount()
        table = table[rank < max(1, rank.sort_values().iloc[_MOST_ROWS])]
    grid, tasks = Grid.of(table), sorted(set(table["task"]))
    choices = tasks if len(tasks) > 1 else []
    return replace(
        grid, columns=[replace(own, choices=choices) if own.name == "task" else own for own in grid.columns]
    )


def _settings(study: Study) -> list[tuple[str, str]]:
    options = study.options.model_dump()
    if options["task_columns"]:
        del options["task"], options["label"]
    if options["text_model"]:  # it may be a folder
        options["text_model"] = PurePath(options["text_model"]).name
    libraries = ("reltask", "numpy", "scipy", "pandas", "scikit-learn")
    return [
        *(
            (f"--{name.replace('_', '-')}", ", ".join(value) if isinstance(value, list) else str(value))
            for name, value in options.items()
            if value not in (None, []) and value is not False
        ),
        ("Software", ", ".join(f"{name} {version(name)}" for name in libraries)),
        ("Python", platform.python_version()),
    ]
