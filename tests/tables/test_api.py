"""`fit_table`, `load_model`, and what they find out."""

import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from long_tables import WEIGHTS, long_table, three_classes

from reltask import fit_table, load_model
from reltask.cli.main import main
from reltask.tables import progress
from reltask.tables.answers.similarity import cluster
from reltask.tables.reading.dataset import read_dataset
from reltask.tables.reading.options import TableOptions


def blocks(path, language):
    return re.findall(rf"```{language}\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)


def test_the_docs_examples_run_and_both_routes_give_the_same_bytes(
    pytestconfig, tmp_path, monkeypatch, capsys
):
    root = pytestconfig.rootpath
    shutil.copytree(root / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    console = "".join(blocks(root / "docs/tables.md", "console"))
    for command in re.findall(r"^\$ reltask (.*)", console, re.MULTILINE):
        assert main(shlex.split(command)) == 0
    printed = " ".join(capsys.readouterr().out.split())
    for line in console.splitlines():
        assert line.startswith(("$", "...")) or " ".join(line.split()) in printed

    names = {}
    for code in blocks(root / "docs/python.md", "python"):
        exec(code, names)
    files = sorted(path.name for path in (tmp_path / "fitted").glob("[!.]*"))
    assert len(files) == 12
    for name in set(files) - {"report.html"}:  # which names the file that a DataFrame does not have
        assert (tmp_path / "from_python" / name).read_bytes() == (tmp_path / "fitted" / name).read_bytes()
    assert (
        names["predicted"].to_csv(index=False, lineterminator="\n")
        == (tmp_path / "predicted.csv").read_text()
    )
    assert names["scores"].mean() > 0.8


def test_a_path_gives_the_commands_report_too(tmp_path):
    long_table(20, [1], 40).to_csv(path := tmp_path / "table.csv", index=False)
    assert main(["fit", str(path), "--target", "0", "--folds", "0", "--out", str(tmp_path / "out")]) == 0
    assert fit_table(path, target=0, folds=0).report == (tmp_path / "out/report.html").read_text(
        encoding="utf-8"
    )


@pytest.fixture(scope="module")
def opposed():
    """Odd tasks are like the target and even ones oppose it. Task 7 has no labels, and some are flipped."""
    table = long_table(60, [1, -1, 1, -1, 1, -1, 1]).astype({"label": "boolean"})
    sure = np.flatnonzero(np.abs(table.filter(regex="^x") @ WEIGHTS) > 5)
    flipped = sure[[0, 20, 60, 100]]
    table.loc[flipped, "label"] = ~table["label"][flipped]
    table.loc[(table["task"] == 7) | table.index.isin([58, 59, 300]), "label"] = None
    return table, flipped, fit_table(table, target=0, all_tasks=True, folds=0)


def test_sources_and_groups_are_found(opposed):
    *_, result = opposed
    likeness = result.sources.set_index("source")["likeness"].sort_index()
    assert likeness.tolist() == ["alike", "unlike"] * 3
    assert result.sources["agreement"].is_monotonic_decreasing
    assert result.sources["agreement_low"][:3].min() > 0.5 > -0.5 > result.sources["agreement_high"][3:].max()
    assert result.tasks["group"].tolist() == [1, 1, 2, 1, 2, 1, 2, pd.NA]
    pairs = result.similarity.pivot(index="task_a", columns="task_b", values="agreement")
    assert pairs.shape == (7, 7) and pairs.loc["0", "1"] > 0.8 and pairs.loc["2", "0"] < -0.5


def test_flipped_labels_are_the_most_doubtful_in_any_task(opposed):
    table, flipped, result = opposed
    assert set(flipped) <= set(result.rows.nsmallest(8, "label_probability").index)
    assert result.rows["doubtful"][flipped].all()
    assert result.rows["suggested_label"][flipped].tolist() == (~table["label"][flipped]).tolist()
    assert (result.rows["label_probability"].isna() == table["label"].isna()).all()


def test_all_tasks_predicts_each_row_for_its_task_and_an_unknown_task_as_new(opposed, tmp_path):
    table, _, result = opposed
    result.save(tmp_path)
    model, row = (
        load_model(tmp_path),
        table.iloc[[0] * 4].assign(x0=4.0, x1=-4.0, task=["1", "2", "7", "new"]),
    )
    predicted = model.predict(row)
    like, unlike, unlabelled, new = predicted["probability"]
    assert like > 0.9 > new > 0.1 > unlike and new == pytest.approx(unlabelled)
    assert predicted.index.equals(row.index)
    expected = model.predict(table[table["label"].isna()])["probability"]
    assert result.predictions["probability"].tolist() == pytest.approx(expected.tolist())
    assert (result.predictions["toss_up"] == result.predictions["probability"].between(0.4, 0.6)).all()

    alone = fit_table(table, target=7, folds=0)
    assert alone.model.predict(row)["probability"].tolist() == pytest.approx([new] * 4)
    assert "predicted as a new task" in str(alone) and "cannot tell" in str(alone)


def test_three_classes():
    table = three_classes()
    result = fit_table(table, target=0, folds=2)
    columns = ["probability_cat", "probability_Dog", "probability_eel"]
    assert result.predictions[columns].sum(axis=1).tolist() == pytest.approx([1] * 5)
    assert result.comparison["accuracy"][0] > 0.7 and result.comparison["auc"][0] > 0.85
    strongest = result.coefficients[result.coefficients["effect"] > 0][:3]
    assert set(zip(strongest["feature"], strongest["class"], strict=True)) == {
        ("x0", "cat"),
        ("x1", "Dog"),
        ("x2", "eel"),
    }
    assert fit_table(table, target=0, folds=0, positive="dog").model.classes == ["not Dog", "Dog"]


@pytest.mark.parametrize("method", ["hierarchical", "all_together"])
def test_effects_are_in_peoples_units_so_a_rare_strong_category_comes_first(method):
    rng = np.random.default_rng(0)
    state = rng.choice(["alert", "drowsy", "unconscious"], 4000, p=[0.6, 0.38, 0.02])
    age, wait = rng.normal(60, 11, 4000).round(), rng.normal(9000, 2000, 4000).round()
    logits = 0.05 * (age - 60) + (state == "drowsy") + 3 * (state == "unconscious") - 2
    table = pd.DataFrame({"task": [0, 1] * 2000, "label": logits > rng.logistic(size=4000), "age": age})
    table = table.assign(state=pd.Categorical(state), wait=pd.to_timedelta(wait, unit="s"))
    effects = fit_table(table, target=0, folds=0, method=method).coefficients
    assert effects["change"].tolist() == [
        "state “unconscious” rather than “alert”",
        "state “drowsy” rather than “alert”",
        "age higher by 10",
        "wait higher by 50 minutes",
    ]
    truth = np.array([3, 1, 0.5, 0])
    np.testing.assert_allclose(np.log(effects["odds_ratio"]), truth, rtol=0.25, atol=0.15)
    low, high = np.log(effects[["odds_ratio_low", "odds_ratio_high"]]).to_numpy().T
    assert ((low < truth) & (truth < high)).all() and (high - low)[1] < 0.5


def test_tasks_that_barely_differ_form_no_groups():
    blocks = np.kron(np.eye(2), np.ones((3, 3)))
    order, groups = cluster(0.5 + 0.5 * blocks, may_split=True)
    assert sorted(sorted(order[groups == group]) for group in (1, 2)) == [[0, 1, 2], [3, 4, 5]]
    assert set(cluster(0.9 + 0.1 * blocks, may_split=True)[1]) == {1}


def test_neither_the_order_of_the_rows_nor_the_number_of_threads_changes_the_model(monkeypatch):
    table = three_classes().assign(town=lambda own: np.resize([*"abcab"], len(own)))
    table.loc[::7, "x3"] = np.nan
    first = fit_table(table, target=0, folds=2)
    shuffled = fit_table(table.sample(frac=1, random_state=0), target=0, folds=0)
    probabilities = [own.model.predict(table).filter(like="probability") for own in (first, shuffled)]
    np.testing.assert_allclose(*probabilities, atol=1e-6)
    for threads in (1, 4):
        monkeypatch.setattr(progress, "cpu_count", lambda threads=threads: threads)
        assert fit_table(table, target=0, folds=2).report == first.report


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "--target, or fit every task"),
        ({"target": 0, "fold": 2}, TypeError, "Did you mean 'folds'"),
        ({"target": 0, "folds": -1}, ValueError, "folds: .* greater than"),
        ({"target": 0, "method": "adaptiv"}, ValueError, "Did you mean 'adaptive'"),
        ({"all_tasks": True, "method": "rsm"}, ValueError, "needs the method adaptive or hierarchical"),
        ({"target": 0, "method": "rsm"}, ValueError, "takes two classes"),
        ({"target": 0, "ignore": "x00"}, ValueError, "no column 'x00'"),
    ],
)
def test_mistakes_are_named(options, error, message):
    with pytest.raises(error, match=message):
        fit_table(three_classes(), **options)


def test_compiling_is_announced_once_unless_quiet(capsys):
    from numba import njit

    dataset = read_dataset(three_classes(), TableOptions())
    for quiet in (False, True):
        with progress.progress_of(dataset, quiet):
            assert njit(lambda: 1)() + njit(lambda: 2)() == 3
        assert capsys.readouterr().err.count("Compiling") == (not quiet)
