"""Rows that a fit has not seen get the same reading and the same checks in `fit`, `predict` and `adapt`."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reltask import fit_table
from reltask.support.errors import UserError


def patients(seed, tasks):
    """Every column matters but `year`."""
    rng, n = np.random.default_rng(seed), len(tasks)
    table = pd.DataFrame({"task": tasks, "pulse": rng.normal(75, 9, n).round(1)})
    table = table.assign(smokes=rng.integers(2, size=n), side=rng.choice(["left", "right"], n))
    logit = (table["pulse"] - 75) / 6 + 2 * table["smokes"] + 2 * (table["side"] == "left") - 2
    label = np.where(logit > rng.logistic(size=n), "yes", "no")
    return table.assign(year=rng.integers(2021, 2023, n), label=label)


SOURCES = patients(0, np.repeat(["01", "02", "03"], 150))


@pytest.fixture(scope="module")
def model():
    return fit_table(SOURCES, all_tasks=True, folds=0).model


def every_fifth(column, value):
    return column.mask(np.arange(len(column)) % 5 == 0, value)


# The column, the change, and whether it must be asked about.
SPOILS = [
    ("pulse", lambda pulse: pulse.map("{} ".format), False),
    ("smokes", lambda smokes: smokes.map({0: "No", 1: "YES"}), False),
    ("side", lambda side: side.str.upper(), False),
    ("pulse", lambda pulse: pulse * 60, True),
    ("pulse", lambda pulse: pulse / 60, True),
    ("pulse", lambda pulse: every_fifth(pulse.astype(object), "fast"), True),
    ("smokes", lambda smokes: smokes + 1, True),
    ("smokes", lambda smokes: every_fifth(smokes, 9), True),
    ("side", lambda side: side.str[0], True),
    ("side", lambda side: side.map({"left": "gauche", "right": "droite"}), True),
]


def three_ways(model, site):
    """Each command's probabilities for the site's rows, or the columns that it asked about."""

    def fit():
        table = pd.concat([SOURCES, site.drop(columns="label")], ignore_index=True)
        return fit_table(table, all_tasks=True, folds=0).predictions

    def adapt():
        return model.adapt(site).predict(site)

    found = []
    for command in (fit, lambda: model.predict(site), adapt):
        try:
            found.append(command()["probability"].tolist())
        except UserError as error:
            found.append(set(re.findall(r"Column '(\w+)'", str(error))))
    return found


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(1, 1000), st.sampled_from(SPOILS), st.sampled_from(SPOILS[:3]))
def test_fit_predict_and_adapt_agree_on_a_spoilt_table(model, seed, spoil, harmless):
    site = patients(seed, ["new"] * 60)
    spoilt = site.assign(**{column: change(site[column]) for column, change, _ in (harmless, spoil)})
    column, _, is_asked = spoil
    assert three_ways(model, spoilt) == ([{column}] * 3 if is_asked else three_ways(model, site))


def test_no_command_takes_a_new_code_for_a_number(model):
    site = patients(1, ["new"] * 60)
    coded, emptied = (site.assign(pulse=every_fifth(site["pulse"], value)) for value in (-999, np.nan))
    fitted, *others = three_ways(model, coded)
    assert fitted == three_ways(model, emptied)[0] and others == [{"pulse"}] * 2
    assert model.adapt(coded, missing="pulse=-999").to_json() == model.adapt(emptied).to_json()


def test_a_code_that_could_be_a_value_is_a_number_to_a_model_that_never_saw_it():
    table = SOURCES.assign(pulse=(SOURCES["pulse"] - 45) / 3)
    model = fit_table(table, target="01", folds=0).model
    rows = table.iloc[[0] * 40].assign(pulse=[-8, -8.001, np.nan, *table["pulse"][3:40]])
    low, nearly, missing, *_ = model.predict(rows)["probability"]
    assert low == pytest.approx(nearly, rel=0.01) and low < missing / 10


@pytest.mark.parametrize("n_rows", [40, 1500])
def test_far_values_that_move_nothing_are_noted_and_seldom_asked_about(n_rows):
    """The year after the fit, at a larger hospital. A faster pulse is always asked about."""
    asked = 0
    for seed in range(20):
        table = patients(seed, np.repeat([*"abcd"], n_rows))
        table["beds"] = table["task"].map({"a": 200, "b": 310, "c": 170, "d": 250})
        model = fit_table(table, all_tasks=True, folds=0, method="hierarchical").model
        new = patients(100 + seed, ["e"] * 50).assign(year=2023, beds=450)
        try:
            notes = model.predict(new).attrs["notes"]
            assert "'beds' lies far outside" in notes[0] and "'year' lies far outside" in notes[1]
        except UserError:
            asked += 1
        with pytest.raises(UserError, match=r"'pulse' lies far outside.*That moves the predictions"):
            model.predict(new.assign(pulse=new["pulse"] * 3))
    assert asked <= 2


def test_many_columns_on_another_scale_are_asked_about_though_their_ends_mislead_as_much():
    rng = np.random.default_rng(0)
    logs = pd.DataFrame(rng.normal(6, 1, (400, 20))).add_prefix("gene")
    table = logs.assign(task=[*"ab"] * 200, label=logs.sum(axis=1) - 120 > rng.logistic(size=400))
    with pytest.raises(UserError, match="another scale"):
        fit_table(table, target="a", folds=0).model.predict(2**logs)


def test_one_or_two_far_values_and_one_new_level_are_only_noted(model):
    rows = SOURCES[:2].assign(pulse=900, side="both")
    assert len(model.predict(rows).attrs["notes"]) == 2


def test_a_decisive_column_that_is_empty_is_asked_about_by_fit_and_predict():
    table = SOURCES.assign(bill=900 * (SOURCES["label"] == "yes") + SOURCES["pulse"])
    model = fit_table(table, target="01", folds=0).model
    with pytest.raises(UserError, match="'bill' all but decides"):
        model.predict(table.assign(bill=np.nan))
    assert len(model.predict(table.assign(bill=np.nan), trust="bill")) == len(table)
    with pytest.raises(UserError, match="'bill' all but decides"):
        fit_table(pd.concat([table, SOURCES[:10].drop(columns="label")]), target="01", folds=0)


def test_a_task_that_lost_its_leading_zero_is_the_same_task(model):
    rows = SOURCES[150:160]
    for name in (2, 2.0, "002"):
        predicted = model.predict(rows.assign(task=name))
        assert predicted["probability"].equals(model.predict(rows)["probability"])
        assert not predicted.attrs["notes"]


def test_adapt_asks_about_a_label_that_was_not_among_the_rest():
    def outcomes(table, worst):
        return table.assign(
            label=np.where(table["label"] == "yes", worst, np.resize(["home", "moved"], len(table)))
        )

    model = fit_table(outcomes(SOURCES, "died"), target="01", positive="died", folds=0).model
    site = patients(1, ["new"] * 60)
    assert model.adapt(outcomes(site, "Died")).labelled_rows == 60
    with pytest.raises(UserError, match=r"does not know.*'deceased'.*would count as 'not died'"):
        model.adapt(outcomes(site, "deceased"))


def test_adapt_asks_about_a_leak_at_the_new_site(model):
    site = patients(1, ["new"] * 60)
    with pytest.raises(UserError, match="'smokes' gives the label away"):
        model.adapt(site.assign(smokes=site["label"] == "yes"))
