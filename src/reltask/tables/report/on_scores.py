"""Sentences on how good a model is. They are made from the tables of scores, so the two always agree."""

import math

import pandas as pd

from reltask.tables.model import Model
from reltask.tables.report.amounts import amount


def on_evaluation(scores: pd.DataFrame, lead: str, model: Model) -> str:
    """Of `reltask evaluate` and `adapt`. The model's row comes first, and the guess's last."""
    ours, guess = scores.iloc[0], scores.iloc[-1]
    if model.labels.number:
        return on_errors(ours, guess, lead, model.labels.number.shown_unit)
    classes, sentences = model.classes, [on_quality(ours, guess, lead)]
    if len(classes) == 2 and not math.isnan(ours["recall"]):
        sentences.append(f"From a probability of {ours['threshold']:g} it {catches(ours, classes[1])}.")
    likelihood = _with_interval(ours, "log_likelihood", "{:.2f}")
    sentences.append(
        f"Its log-likelihood is {likelihood}, and that of a guess {guess['log_likelihood']:.2f}."
    )
    return " ".join(sentences)


def on_quality(ours: pd.Series, guess: pd.Series, lead: str) -> str:
    scores = f"an accuracy of {_with_interval(ours, 'accuracy', '{:.0%}', '95% interval ')}"
    guessed = f"{guess['accuracy']:.0%}"
    if not math.isnan(ours["auc"]):
        scores += f" and an AUC of {_with_interval(ours, 'auc', '{:.2f}')}"
        guessed += " and 0.5"
    is_better = round(100 * ours["accuracy"]) > round(100 * guess["accuracy"])
    beside = "gets" if is_better else "is no less accurate: it gets"
    return f"{lead} {scores}. Always guessing the commonest label {beside} {guessed}."


def on_errors(ours: pd.Series, guess: pd.Series, lead: str, unit: str | None) -> str:
    """The typical error is the root of the mean squared one."""
    error = amount(ours["rmse"], unit)
    if not math.isnan(ours["rmse_low"]):
        error += f" (95% interval {amount(ours['rmse_low'], unit)} to {amount(ours['rmse_high'], unit)})"
    coverage = _with_interval(ours, "coverage", "{:.0%}")
    beside = "has" if ours["rmse"] < guess["rmse"] else "is no worse: it has"
    return (
        f"{lead} a typical error of {error}. Always guessing the mean {beside} "
        f"{amount(guess['rmse'], unit)}. The 90% intervals hold {coverage} of the labels."
    )


def catches(at_threshold: pd.Series, positive: str) -> str:
    """The end of a sentence that starts with a threshold."""
    caught = f"catches {_with_interval(at_threshold, 'recall', '{:.0%}')} of those that are “{positive}”"
    if math.isnan(at_threshold["precision"]):
        return caught
    return f"{caught}, and is right about {_with_interval(at_threshold, 'precision', '{:.0%}')} of its flags"


def _with_interval(row: pd.Series, name: str, form: str, called: str = "") -> str:
    value, low, high = (form.format(row[name + end]) for end in ("", "_low", "_high"))
    return value if math.isnan(row[f"{name}_low"]) else f"{value} ({called}{low} to {high})"
