"""`reltask compare`, on copies of the published reference and of a released results folder."""

import json
import shutil
import tarfile

import pandas as pd
import pytest

from reltask.cli.main import main
from reltask.study.comparison import PUBLISHED


@pytest.fixture
def compare(capsys):
    def run(*folders):
        status = main(["compare", *map(str, folders)])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(PUBLISHED, tmp_path / "my results")


@pytest.fixture
def two_runs(tmp_path, pytestconfig):
    for name in ("a", "b"):
        with tarfile.open(pytestconfig.rootpath / "tests/study/workflow/results_version_3.tar.xz") as archive:
            archive.extractall(tmp_path / name, filter="data")
    (tmp_path / "a/results/small/.reltask-written").unlink()  # so that a planted change passes for a run's
    return tmp_path / "a/results", tmp_path / "b/results"


def change_cell(path, column, change):
    table = pd.read_csv(path)
    table.loc[0, column] = change(table.loc[0, column])
    table.to_csv(path, index=False)


def change_provenance(folder, change):
    provenance = json.loads((folder / "provenance.json").read_text())
    change(provenance)
    (folder / "provenance.json").write_text(json.dumps(provenance))


def test_what_only_one_holds_is_named_and_is_no_difference(compare, copy):
    shutil.rmtree(copy / "exp3")
    status, output = compare(copy)
    assert status == 0 and "matches the published reference" in output
    assert "only the published reference has their numbers: exp3." in output


@pytest.mark.parametrize(("shift", "status"), [(5e-10, 0), (2e-9, 1), (float("nan"), 1), (-float("inf"), 1)])
def test_means_must_agree_to_nine_decimals(compare, copy, shift, status):
    change_cell(copy / "exp2/summary.csv", "mean", lambda mean: mean + shift)
    found, output = compare(copy)
    assert found == status
    assert output.endswith("differs from the published reference in exp2.\n") == bool(status)


def test_a_verdict_and_a_share_count(compare, copy):
    change_cell(copy / "claims.csv", "verdict", lambda _: "inconclusive")
    change_cell(copy / "robustness/claims.csv", "reproduced", lambda share: share - 1 / 48)
    status, output = compare(copy)
    assert status == 1 and output.endswith(" in exp1, robustness/exp1.\n")
    assert "verdict, exp1_rsm_near_bound: inconclusive against reproduced" in output


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda made: made["config"].update(seed=1), "the config (seed is 1 against 2007)"),
        (
            lambda made: made["config"]["domains"]["d03"]["settings"].update(tasks=4),
            "(tasks is 4 against 10)",
        ),
        (
            lambda made: made["config"]["domains"]["d03"]["method_params"]["rsm_map"].update(alpha=2),
            "rsm_map.alpha is 2 against unset",
        ),
        (lambda made: made["corpora"].update(reuters="0"), "the input (reuters has changed)"),
        (lambda made: made.update(reltask="0.0.1"), "the code (reltask is 0.0.1 against"),
        (lambda made: made["packages"].update(numpy="1.0"), "the libraries (numpy is 1.0 against"),
        (lambda made: made.update(processor="abacus"), "(processor is abacus against"),
        (lambda made: made["config"].update(description="other"), "nothing that both runs record"),
    ],
)
def test_the_likely_cause_is_what_was_changed(compare, copy, change, cause):
    change_provenance(copy / "exp3", change)
    assert compare(copy)[0] == 0, "only numbers and verdicts can differ"
    change_cell(copy / "exp3/summary.csv", "mean", lambda mean: mean + 0.1)
    (line,) = (line for line in compare(copy)[1].splitlines() if "Likely cause" in line or "possible" in line)
    assert cause in line


def test_two_folders_are_compared_score_by_score(compare, two_runs):
    assert compare(*two_runs)[0] == 0
    change_cell(two_runs[0] / "small/replicates.csv", "auc", lambda auc: auc - 0.25)
    change_provenance(two_runs[0] / "small", lambda made: made["sources"].update(logged_method="0"))
    status, output = compare(*two_runs)
    assert status == 1 and "1 of 90 scores differ, such as auc, alone, far, replicate 0" in output
    assert "the code (logged_method has changed)" in output


def test_an_edit_by_hand_is_found_against_means_alone(compare, two_runs):
    (two_runs[0] / "small/replicates.csv").unlink()
    change_cell(two_runs[1] / "small/replicates.csv", "auc", lambda auc: auc - 0.25)
    status, output = compare(*two_runs)
    assert status == 1 and "replicates.csv was edited after the run" in output


def test_fewer_replicates_agree_in_those_that_both_have(compare, two_runs):
    folder = two_runs[0] / "small"
    pd.read_csv(folder / "replicates.csv").query("replicate < 2").to_csv(
        folder / "replicates.csv", index=False
    )
    change_cell(folder / "summary.csv", "mean", lambda mean: mean + 0.1)
    change_provenance(folder, lambda made: made["config"].update(replicates=2))
    assert compare(*two_runs)[0] == 0


def test_nothing_to_compare_is_no_match(compare, two_runs, tmp_path):
    for folders, message in [
        ([two_runs[0]], "have no score in common"),
        ([tmp_path / "absent"], "absent is no results folder"),
    ]:
        status, output = compare(*folders)
        assert status == 1 and message in output


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("summary.csv", ",", ";", "summary.csv is not as reltask wrote it: it has no column 'metric'"),
        ("summary.csv", "-0.", "minus.", "summary.csv is not as reltask wrote it"),
        ("summary.csv", "\n", "\r\n", "matches"),
    ],
)
def test_a_table_saved_again_is_read_or_named(compare, copy, name, old, new, message):
    path = copy / "exp1" / name
    path.write_text("\ufeff" + path.read_text().replace(old, new), encoding="utf-8", newline="")
    assert message in compare(copy)[1]
