"""A new site adapts a saved model with its own rows."""

import numpy as np
import pandas as pd
import pytest
from long_tables import long_table, three_classes

from reltask import fit_table, load_model
from reltask.cli.main import main
from reltask.support.errors import UserError

TABLE = long_table(1040, [1, -1, 1, -1]).rename(columns={"label": "ill"})
OWN, FRESH, OTHERS = TABLE[:40], TABLE[40:1040], TABLE[1040:]


def log_likelihood(model):
    probability = model.predict(FRESH)["probability"]
    return np.log(np.where(FRESH["ill"], probability, 1 - probability)).mean()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    fit_table(OTHERS, label="ill", all_tasks=True, folds=0).save(folder := tmp_path_factory.mktemp("saved"))
    return folder


def test_adapting_is_as_good_as_a_fit_with_all_rows(saved):
    refitted = fit_table(pd.concat([OWN, OTHERS]), label="ill", target=0, folds=0).model
    adapted = load_model(saved).adapt(OWN)
    assert log_likelihood(adapted) == pytest.approx(log_likelihood(refitted), abs=0.02)
    assert log_likelihood(adapted) > log_likelihood(load_model(saved)) + 0.2


def test_a_site_in_other_units_is_served_by_its_own_rows(saved):
    def converted(table):
        return table.assign(x0=32 + 18 * table["x0"], x1=table["x1"] + 40)

    predicted = (
        load_model(saved).adapt(converted(TABLE[:200]), trust=["x0", "x1"]).predict(converted(FRESH[200:]))
    )
    assert ((predicted["probability"] > 0.5) == FRESH["ill"][200:]).mean() > 0.8


def test_the_command_can_be_run_again_with_more_labels(saved, tmp_path, capsys):
    out, path = tmp_path / "site", tmp_path / "own.csv"
    for labelled in (10, 30):
        OWN.assign(ill=OWN["ill"].map({True: "yes", False: "no"})[:labelled]).to_csv(path, index=False)
        assert main(["adapt", str(saved / "model.json"), str(path), "--out", str(out)]) == 0
        assert f"from {labelled} labels" in capsys.readouterr().out
    expected = load_model(saved).adapt(OWN[:30]).predict(OWN[30:])["probability"].tolist()
    assert pd.read_csv(out / "predictions.csv")["probability"].tolist() == pytest.approx(expected)
    again = load_model(out).adapt(OWN[:30])
    assert again.predict(OWN[30:])["probability"].tolist() == pytest.approx(expected)
    for folder in (saved, out):
        assert main(["adapt", str(folder), str(path), "--out", str(folder)]) == 1
    assert main(["adapt", str(out), str(path), "--out", str(saved)]) == 1


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (OWN.drop(columns="ill"), {}, "no column 'ill'.*--label"),
        (OWN.assign(ill=None), {}, "nothing to learn"),
        (OWN.assign(ill="maybe"), {}, "'maybe' on row 1 is none of the model's classes"),
        (TABLE, {}, "several tasks.*--target"),
        (TABLE, {"target": 9}, "No row belongs to the task '9'"),
        (OWN.drop(columns="x1"), {}, "lacks columns"),
    ],
)
def test_mistakes_are_named(saved, table, options, message):
    with pytest.raises(UserError, match=message):
        load_model(saved).adapt(table, **options)


def test_one_label_and_one_class_against_the_rest_adapt_but_a_papers_method_does_not():
    table = three_classes()
    model = fit_table(table[table["task"] > 0], target=1, folds=0, positive="eel").model
    assert model.adapt(table, target=0).labelled_rows == 35
    assert len(model.adapt(table[:6]).predictions) == 5
    with pytest.raises(UserError, match="nothing that a new task could start from"):
        fit_table(OTHERS, label="ill", target=1, folds=0, method="rsm").model.adapt(OWN)


def test_an_item_in_another_letter_case_is_the_same_item():
    named = TABLE.assign(item=[f"p{row}" for row in range(len(TABLE))])
    model = fit_table(named[1040:], label="ill", target=1, folds=0).model
    own = named[:30]
    twice, respelled = pd.concat([own, own]), pd.concat([own, own.assign(item=own["item"].str.upper())])
    assert model.adapt(respelled).to_json() == model.adapt(twice).to_json()


def test_a_task_whose_labels_the_fit_saw_is_refused_unless_these_are_new(saved):
    model, seen = load_model(saved), OTHERS[:40]
    for table, options in (
        (seen, {}),
        (seen.assign(task="01"), {}),
        (seen.drop(columns="task"), {"target": 1}),
    ):
        with pytest.raises(UserError, match=r"count them twice.*--trust 'task'"):
            model.adapt(table, **options)
    assert model.adapt(seen, trust="task").labelled_rows == 40
    unlabelled = pd.concat([OWN.assign(ill=None), OTHERS])
    assert fit_table(unlabelled, label="ill", target=0, folds=0).model.adapt(OWN).labelled_rows == 40
