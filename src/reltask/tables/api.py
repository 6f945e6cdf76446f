"""`reltask fit`, `predict`, `evaluate` and `adapt`, from Python. The commands only call these."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import numpy as np
import pandas as pd
from pydantic import ValidationError

from reltask.support.csv_files import to_csv
from reltask.support.errors import UserError, suggest
from reltask.support.files import file_digest
from reltask.support.outputs import write_outputs
from reltask.support.threads import one_thread
from reltask.tables.options import FitOptions
from reltask.tables.reading.dataset import read_dataset
from reltask.tables.reading.inference.description import summary
from reltask.tables.reading.options import AdaptOptions, EvaluateOptions, FileOptions, PredictOptions
from reltask.tables.reading.sheets.files import Table
from reltask.tables.reading.spelling import counted

# The models take seconds to import, which a mistake in the table should not have to wait for.
if TYPE_CHECKING:
    from reltask.tables.adaptation import Adaptation
    from reltask.tables.findings import Findings
    from reltask.tables.model import Model

TABLES = (
    *("comparison", "outlook", "thresholds", "stand_ins", "sources", "tasks", "similarity"),
    *("rows", "coefficients", "predictions"),
)
FILES = ("model.json", "report.html", *(f"{table}.csv" for table in TABLES))

Options = TypeVar("Options", bound=FileOptions)


class TableModel:
    """A fitted model for rows of a table, from `fit_table` or `load_model`.

    Attributes
    ----------
    target : str or None
        The task that it predicts for, if one was named.
    classes : list
        In the labels' own type, such as str or int. Of two, the second is the positive one. It is empty
        if the labels are numbers.
    class_names : list of str
        The same, as the table spelled them.
    columns : list of str
        Those that `predict` needs.
    threshold : float or None
        The probability from which it predicts the positive class, if it was fitted with `recall`.
    """

    def __init__(self, model: "Model") -> None:
        self._model = model
        self.class_names = list(model.classes)
        self.target, self.classes = model.target, list(model.labels.values)
        self.columns = [column.name for column in model.reading.columns]
        self.threshold = model.threshold

    def predict(self, table: Table, *, keep: Sequence[str] = (), **options: Any) -> pd.DataFrame:
        """Predicts each row of a table, as `reltask predict` does.

        Parameters
        ----------
        table : DataFrame, other Arrow frame, path, or dict with the values of one row
            Columns are matched by name, and extra ones are ignored.
        keep : list of str, optional
            Columns to copy to the result.
        **options
            `threshold`, the probability from which `prediction` is the positive class, in place of a saved
            one. Also `trust`, `encoding`, `separator`, `decimal`, `sheet` and `missing`, as for `fit_table`.

        Returns
        -------
        DataFrame
            With the index of `table`: `row`, the task and item if the table has them, `probability` (with
            more than two classes, `probability_CLASS` for each) and `prediction`, which is one of
            `classes`. For a number, `prediction` is its expected value, and `low` and `high` are the ends of
            its 90% interval. Its `attrs["notes"]` lists what to know, such as unseen categories.
        """
        from reltask.tables.prediction import predict_table

        with one_thread():  # as in a fit, so that both give the same digits
            columns, notes = predict_table(
                self._model, table, _checked(PredictOptions, options), _texts(keep)
            )
        columns["prediction"] = self._model.in_own_type(columns["prediction"])
        predicted = pd.DataFrame(
            columns, table.index if isinstance(table, pd.DataFrame) else None, copy=False
        )
        predicted.attrs["notes"] = notes
        return predicted

    def evaluate(self, table: Table, **options: Any) -> pd.DataFrame:
        """Scores the model on labelled rows that it has not seen, as `reltask evaluate` does.

        Parameters
        ----------
        table : DataFrame, other Arrow frame or path
            With the model's columns, and labels.
        **options
            `label`, the column of labels, if it is not called as in the fit. `target`, to score only that
            task's rows. Also the options of `predict`.

        Returns
        -------
        DataFrame
            A row for the model, and one for a guess that knows how common each class is. Each score has a
            95% interval, in columns such as `accuracy_low`. Its `attrs["summary"]` says the same in words,
            and `attrs["notes"]` lists what else to know.
        """
        from reltask.tables.evaluation import evaluate_model
        from reltask.tables.report.on_scores import on_evaluation

        with one_thread():
            scores, notes = evaluate_model(self._model, table, _checked(EvaluateOptions, options))
        lead = f"On {counted(scores['rows'][0], 'labelled row')}, the model has"
        scores.attrs = {"summary": on_evaluation(scores, lead, self._model), "notes": notes}
        return scores

    def to_json(self) -> str:
        """The text of model.json."""
        from reltask.tables.saved.writing import to_json

        return to_json(self._model)

    def adapt(self, table: Table, **options: Any) -> "AdaptedModel":
        """A model for a new task, from that task's rows alone, as `reltask adapt` makes it.

        Parameters
        ----------
        table : DataFrame, other Arrow frame or path
            All of the task's labelled rows so far, with the model's columns.
        **options
            `label`, the column of labels, if it is not called as in the fit. `target`, the task's name, if
            the table has several. `recall`, if it is not the fit's. Also `trust`, `encoding`,
            `separator`, `decimal`, `sheet` and `missing`.
        """
        from reltask.tables.adaptation import adapt_model

        with one_thread():
            return AdaptedModel(adapt_model(self._model, table, _checked(AdaptOptions, options)))


class AdaptedModel(TableModel):
    """What `TableModel.adapt` returns. Printing it gives the summary of `reltask adapt`.

    Attributes
    ----------
    labelled_rows : int
        How many it learned from.
    scores : DataFrame
        As from `evaluate`, by cross-validation on those rows. It is empty if there is only one item.
    predictions : DataFrame
        Of the task's rows with no label.
    notes : list of str
    """

    def __init__(self, adaptation: "Adaptation") -> None:
        super().__init__(adaptation.model)
        self._as_spelled = adaptation.predictions
        self.labelled_rows = adaptation.labelled_rows
        self.scores = adaptation.scores
        self.predictions = _with_typed_labels(adaptation.predictions, adaptation.model)
        self.notes = adaptation.notes

    def __str__(self) -> str:
        from reltask.tables.report.on_scores import on_evaluation

        lines = [f"Adapted to {self.target!r} from {counted(self.labelled_rows, 'label')}."]
        if len(self.scores):
            lines.append(on_evaluation(self.scores, "With each of them held out, it has", self._model))
        lines.append("To learn from more labels later, run this again with all of them, the old and the new.")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes model.json and predictions.csv. It replaces only files that an earlier `adapt` wrote."""
        if Path(folder, "report.html").exists():
            raise UserError(f"{folder} holds the report of another model. Choose another --out.")
        texts = {"model.json": self.to_json(), "predictions.csv": to_csv(self._as_spelled)}
        write_outputs(Path(folder), texts)


class TableFit:
    """What `fit_table` found. Printing it gives the summary of `reltask fit`.

    Attributes
    ----------
    model : TableModel
    verdict : str
        "helped", "hurt", "no real difference", "too few rows to tell" or "not tested".
    comparison, outlook, thresholds, stand_ins : DataFrame
    sources, tasks, similarity, rows, coefficients, predictions : DataFrame
        What `save` writes to the CSV files of these names.
    columns : DataFrame
        How each column of the table was read.
    notes : list of str
    """

    def __init__(self, findings: "Findings", path: Path | None) -> None:
        self._findings, self._inputs = findings, [] if path is None else [path.absolute()]
        self._origin = [] if path is None else [("Table", path.name.encode(errors="replace").decode())]
        self._origin += [("SHA-256", file_digest(own)) for own in self._inputs if own.is_file()]
        self.model, self.verdict = TableModel(findings.model), findings.verdict
        self.notes, self.columns = findings.notes, findings.dataset.columns
        self.comparison, self.thresholds = findings.comparison, findings.thresholds
        self.outlook, self.stand_ins = findings.outlook, findings.stand_ins
        self.sources, self.tasks = findings.sources, findings.tasks
        self.similarity, self.coefficients = findings.similarity.table(), findings.coefficients
        self.rows = _with_typed_labels(findings.rows, findings.model)
        self.predictions = _with_typed_labels(findings.predictions, findings.model)

    @cached_property
    def report(self) -> str:
        """The text of report.html."""
        from reltask.tables.report.page import fit_page

        return fit_page(self._findings, self._origin)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the files of `reltask fit`. It replaces only files that reltask wrote and nobody edited."""
        texts = {"model.json": self.model.to_json(), "report.html": self.report}
        texts |= {f"{name}.csv": to_csv(table) for name, table in _tables(self._findings).items()}
        write_outputs(Path(folder), texts, self._inputs)

    def __str__(self) -> str:
        from reltask.tables.report.sentences import Sentences

        readings = summary(self.columns)
        width = max(len(heading) for heading, _ in readings)
        lines = [*Sentences(self._findings).summary(), "", "How the columns were read:"]
        lines += [f"  {heading:{width}}  {names}" for heading, names in readings]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__


def fit_table(
    table: Table,
    *,
    task: str = "task",
    label: str = "label",
    target: str | int | None = None,
    quiet: bool = False,
    **options: Any,
) -> TableFit:
    """Fits a table and tests whether its other tasks help the target, as `reltask fit` does.

    Parameters
    ----------
    table : DataFrame, other Arrow frame or path
        One row for each example. Numbers, categories, text and gaps need no preparation.
    task, label : str
        The columns that name each row's task and its class or number. Rows with no label get predicted.
    target : str or int, optional
        The task to learn. It may be left out if `all_tasks` is True.
    quiet : bool, default=False
        Show no progress.
    **options
        The other options of `reltask fit`, with `_` for `-`: `all_tasks`, `outcome`, `positive`, `item`,
        `method`, `text_model`, `recall`, `folds` and `seed`; the lists of columns `task_columns`,
        `features`, `ignore`, `text`, `categorical`, `numeric` and `trust`; and `missing`, `encoding`,
        `separator`, `decimal` and `sheet`.

    Returns
    -------
    TableFit
        With `model`, each output table, and `save(folder)`.

    Raises
    ------
    ValueError
        If the table or an option needs mending; the message says how.
    """
    chosen = _checked(FitOptions, {"task": task, "label": label, "target": target, **options})
    dataset = read_dataset(table, chosen, chosen.target, chosen.all_tasks)

    from reltask.tables.findings import examine

    return TableFit(
        examine(dataset, chosen, quiet), Path(table) if isinstance(table, str | os.PathLike) else None
    )


def load_model(path: str | os.PathLike[str]) -> TableModel:
    """Opens a model.json, or the one in a folder that `reltask fit` or `TableFit.save` wrote."""
    from reltask.tables.saved.reading import read_model

    return TableModel(read_model(model_path(path)))


def model_path(path: str | os.PathLike[str]) -> Path:
    return Path(path, "model.json") if Path(path).is_dir() else Path(path)


def _tables(findings: "Findings") -> dict[str, pd.DataFrame]:
    """With the labels as the table spelled them."""
    return {name: getattr(findings, name) for name in TABLES} | {"similarity": findings.similarity.table()}


def _with_typed_labels(table: pd.DataFrame, model: "Model") -> pd.DataFrame:
    names = table.columns.intersection(["label", "suggested_label", "prediction"])
    return table.assign(**{name: model.in_own_type(table[name].to_numpy()) for name in names})


def _texts(names: Any) -> list[str]:
    return [str(name) for name in (names if pd.api.types.is_list_like(names) else [names])]


def _checked(kind: type[Options], given: dict[str, Any]) -> Options:
    """A name may be a number, as a DataFrame has it, and one name may stand for a list."""
    values = {}
    for name, value in given.items():
        if name not in kind.model_fields:
            raise TypeError(f"There is no option {name!r}. {suggest(name, kind.model_fields)}")
        field = kind.model_fields[name]
        is_number = isinstance(field.default, int) or float in get_args(field.annotation)
        if value is not None and is_number:
            values[name] = value.item() if isinstance(value, np.generic) else value
        elif value is not None:
            values[name] = _texts(value) if isinstance(field.default, list) else str(value)
    if "separator" in values:
        values["separator"] = {"\t": "tab", " ": "space"}.get(values["separator"], values["separator"])
    try:
        return kind(**values)
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{part}: " for part in first["loc"][:1])
        raise UserError(where + first["msg"].removeprefix("Value error, ")) from None
