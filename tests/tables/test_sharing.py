"""model.json and the report are passed on, so neither may hold a value of one person."""

import json
import re

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from reltask import fit_table

METHODS = ["adaptive", "adaptive", "hierarchical", "rsm", "single_task"]


def numbers_in(text):
    return np.abs([float(number) for number in re.findall(r"\d+\.\d+(?:e[-+]?\d+)?|\d{4,}", text)])


def clinic(rng, n_visits):
    """Every salary is one patient's. The boundary is curved, so that a kernel and trees come into use."""
    n = 240
    salary, dose = rng.uniform(30_000, 90_000, n).round(2), rng.standard_normal(n)
    patients = pd.DataFrame({"patient": np.arange(n) + 100, "task": np.resize([*"abc"], n), "salary": salary})
    patients["label"] = (np.abs(salary - 60_000) > 15_000) ^ (dose > 1)
    patients["note"] = [" ".join(rng.choice(["rest", "diet", "walk", "cough"], 5)) for _ in range(n)]
    patients = patients.assign(dose=dose, job=rng.choice(["cook", "clerk"], n), payout=0.0, loan=np.nan)
    return pd.concat([patients, *[patients[:30]] * (n_visits - 1)], ignore_index=True)


@settings(derandomize=True, max_examples=12, deadline=None)
@given(st.integers(0, 1000), st.sampled_from(METHODS), st.integers(1, 7), st.booleans(), st.booleans())
def test_a_planted_value_and_word_are_in_neither_file(seed, method, n_visits, in_target, others_too):
    rng = np.random.default_rng(seed)
    table, secret = clinic(rng, n_visits), round(rng.uniform(200_000, 900_000), 2)
    table["dose"] += rng.normal(0, 0.05, len(table))
    if others_too:  # so that the column is used, though in the target only one patient has a value
        table.loc[table["patient"].isin(range(201, 260, 3)), "payout"] = rng.uniform(1e3, 9e3, 20)
    is_planted = table["patient"] == (100 if in_target else 101)
    table.loc[is_planted, ["payout", "loan", "job"]] = secret, secret, "Xanthic"
    table.loc[is_planted, "note"] = [f"zorbitis quillfeather {'rest ' * at}" for at in range(n_visits)]
    result = fit_table(table, target="a", item="patient", text="note", method=method, folds=0)

    model = result.model.to_json()
    for text in (model, re.sub(r"data:[^\"]+", "", result.report)):
        assert not re.search("zorbitis|quillfeather|xanthic", text, re.IGNORECASE)
        found = numbers_in(text)
        counts = np.array([1, 2, 1 / 8, len(table) / n_visits, (table["task"] == "a").sum() / n_visits])
        assert not np.isclose(found[:, None], secret / counts, rtol=1e-7).any()
        assert not np.isclose(found[found > 1e4, None], table["salary"].to_numpy(), rtol=1e-9).any()

    # Nor is a median given away by the two ends that lie around it, or a salary by a threshold beside it.
    salaries = np.unique(table["salary"])
    for block in re.findall(r'"low": (\[.*?\]), "high": (\[.*?\])', model):
        middles = np.mean([json.loads(ends) for ends in block], axis=0)
        assert not np.isclose(middles[:, None], salaries, rtol=1e-9).any()
    for thresholds in re.findall(r'"thresholds": (\[.*?\])', model):
        halfway = (salaries[1:] + salaries[:-1]) / 2
        assert not np.isclose(np.array(json.loads(thresholds))[:, None], halfway, rtol=1e-9).any()


def test_the_tables_above_do_use_a_kernel_and_trees():
    model = fit_table(
        clinic(np.random.default_rng(0), 1), target="a", item="patient", folds=0
    ).model.to_json()
    assert '"landmarks"' in model and '"thresholds"' in model


def test_a_note_shows_a_cell_in_the_summary_but_not_in_the_report():
    table = clinic(np.random.default_rng(0), 1).drop(columns=["payout", "loan"])
    table = table.astype({"label": "boolean"})
    table.loc[0, ["label", "salary", "job"]] = None, 777_123, "Xanthic"
    result = fit_table(table, target="a", item="patient", folds=0)
    for cell in ("777123", "Xanthic"):
        assert cell in str(result) and cell not in result.report
    assert "lies far outside" in result.report


def test_a_text_that_is_its_own_identifier_is_not_in_the_report():
    table = clinic(np.random.default_rng(0), 1).drop(columns="patient").astype({"label": "boolean"})
    table.loc[0, ["label", "note"]] = None, "zorbitis again"
    result = fit_table(table, target="a", item="note", text="note", folds=0)
    assert result.predictions["item"].tolist() == ["zorbitis again"] and "zorbitis" not in result.report
