"""Sentences on how good a model is. They are made from the tables of scores, so the two always agree."""

import math
from collections.abc import Sequence

import pandas as pd


def on_evaluation(scores: pd.DataFrame, lead: str, classes: Sequence[str]) -> str:
    """Of `reltask evaluate` and `adapt`. The model's row comes first, and the guess's last."""
    ours, guess = scores.iloc[0], scores.iloc[-1]
    sentences = [on_quality(ours, guess, lead)]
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


def catches(at_threshold: pd.Series, positive: str) -> str:
    """The end of a sentence that starts with a threshold."""
    caught = f"catches {_with_interval(at_threshold, 'recall', '{:.0%}')} of those that are “{positive}”"
    if math.isnan(at_threshold["precision"]):
        return caught
    return f"{caught}, and is right about {_with_interval(at_threshold, 'precision', '{:.0%}')} of its flags"


def _with_interval(row: pd.Series, name: str, form: str, called: str = "") -> str:
    value, low, high = (form.format(row[name + end]) for end in ("", "_low", "_high"))
    return value if math.isnan(row[f"{name}_low"]) else f"{value} ({called}{low} to {high})"
