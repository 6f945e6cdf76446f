"""A run replaces or removes only what it wrote."""

import shutil

import pytest
from workflow_runs import SMALL, unpack

from reltask import replay


@pytest.mark.parametrize("name", ["claims.csv", "small/figure.png"])
def test_a_users_own_file_stops_the_run(fresh, name):
    mine = fresh.results / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert f"results/{name} exists" in fresh.run(fails=True)
    assert mine.read_text() == "mine" and not fresh.take_fits()


def test_a_result_edited_by_hand_is_kept(study):
    study.edit("results/small/summary.csv", "near", "hand")
    before = study.published()
    assert "results/small/summary.csv exists" in study.run("--forceall", fails=True)
    assert study.published() == before


def test_an_input_in_the_place_of_a_result_is_kept(fresh):
    table = fresh.folder / "clinics/summary.csv"
    table.parent.mkdir()
    table.write_text("task,label,x\na,1,2\n")
    clinics = {"kind": "table", "methods": ["alone"], "domains": {"d": {"path": "clinics/summary.csv"}}}
    fresh.overlay(results_dir=".", experiments={"clinics": clinics})
    assert "clinics/summary.csv is an input" in fresh.run(fails=True)
    assert table.read_text() == "task,label,x\na,1,2\n"


def test_without_the_store_results_are_still_ours_and_other_files_stay(study, finished):
    shutil.rmtree(study.results / "_store")
    others = dict.fromkeys(["small/schematic.pdf", "small/heatmap.png"], b"mine")
    for name in [*others, "small/.notes.partial"]:
        (study.results / name).write_text("mine")
    study.run()
    assert study.published() == finished.published() | others
    assert (study.results / "small/.notes.partial").exists()


def test_touch_neither_deletes_nor_blesses(study, finished):
    study.overlay({"domains": {"far": None}})
    study.run("--touch")
    assert study.published() == finished.published()
    study.run("results/small/summary.csv")
    assert set(study.replicates()["domain"]) == {"near"}


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_released_folder_can_be_replayed_and_counts_as_ours(fresh, finished, version, monkeypatch):
    unpack(version, fresh)
    monkeypatch.chdir(fresh.folder)
    monkeypatch.syspath_prepend(fresh.folder)
    stored = fresh.replicates().set_index(["domain", "replicate", "method"]).loc[("far", 2, "pooled")]
    assert replay("small", "far", 2, "pooled").scores["log_likelihood"] == pytest.approx(
        stored["log_likelihood"]
    )
    fresh.run("tables")
    assert fresh.published().items() <= finished.published().items()
    assert not (fresh.results / "_replaced").exists()


def test_an_edit_to_a_version_1_folder_is_kept_with_or_without_its_store(fresh, finished):
    unpack(1, fresh)
    fresh.edit("results/small/summary.csv", "near", "hand")
    assert "results/small/summary.csv exists" in fresh.run(fails=True)
    shutil.rmtree(fresh.results / "_store")
    fresh.run()
    assert fresh.published() == finished.published()
    (copy,) = fresh.results.glob("_replaced/small/summary-*.csv")
    assert "hand" in copy.read_text()


def test_a_result_saved_again_blocks_only_what_would_replace_it(study):
    study.edit("results/small/summary.csv", ",", ";")
    edited = study.published()["small/summary.csv"]
    study.overlay(experiments={"other": SMALL["experiments"]["small"]})
    study.run("-n")
    study.run("results/other/summary.csv")
    assert "results/small/summary.csv exists" in study.run(fails=True)
    assert study.published()["small/summary.csv"] == edited and len(study.replicates("other")) == 18
