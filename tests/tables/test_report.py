import numpy as np
import pandas as pd
import pytest
from long_tables import long_table, three_classes

from reltask import fit_table
from reltask.cli.main import main
from reltask.tables.answers import validation
from reltask.tables.answers.held_out import OURS
from reltask.tables.answers.held_out_classes import HeldOutClasses
from reltask.tables.report import page as fit_page
from reltask.tables.report.plots import Forest, calibration

TARGET, SOURCE, FEATURE = "<b>x</b>", "</script><b>$a_b$", "=1+1<b>"


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    def fit(table, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(validation, "MOST_REPEATS", 2)
            result = fit_table(table, **options)
        result.save(folder := tmp_path_factory.mktemp("fit"))
        return result, folder / "report.html"

    return fit


@pytest.fixture(scope="module")
def clinics(fit, pytestconfig):
    table = pd.read_csv(pytestconfig.rootpath / "examples/clinics.csv")
    table = table.replace({"harbour": TARGET, "abbey": SOURCE}).rename(columns={"age": FEATURE})
    return fit(table, task="clinic", label="readmitted", item="patient", target=TARGET)


def test_the_answer_comes_first_in_the_tables_words_and_the_terminal_says_the_same(visit, clinics):
    result, path = clinics
    page = visit(path)
    ours = round(60 * result.tasks.set_index("task").loc[TARGET, "accuracy"])
    answer = page.locator("main p").first.text_content()
    assert answer.startswith(f"Transfer helped. The gain over {TARGET} alone is +")
    assert "readmitted" in page.title() and answer.removesuffix(" Use this model.") in str(result)
    for section in ("sources", "learned", "labels", "predictions"):
        assert page.locator(f"#{section} .finding").text_content() in str(result)
    assert sum(map(int, page.locator("#confusion strong").all_text_contents())) == ours
    assert sum(map(int, page.locator("#confusion td").all_text_contents())) == 60
    assert page.locator("#calibration circle").count() == 4
    shown = page.locator("#scores td:nth-child(2)").all_text_contents()
    scores = result.comparison.filter(like="log_likelihood").to_numpy()
    assert shown == [f"{score:.3f}{low:.2f} to {high:.2f}" for score, low, high in scores]
    assert page.locator("#threshold-plot").is_visible()


def test_names_stay_text(visit, clinics):
    page = visit(clinics[1], width=360)
    assert TARGET in page.title()
    assert {SOURCE, f"{FEATURE} higher by 10"} <= set(page.locator(".forest th span").all_text_contents())
    assert page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_doubtful_labels_can_be_saved_alone_with_the_suggested_label(visit, clinics):
    page = visit(clinics[1])
    with page.expect_download() as download:
        page.locator("#doubtful-labels").get_by_role("button", name="CSV").click()
    saved, doubtful = pd.read_csv(download.value.path()), clinics[0].rows.query("doubtful")
    assert saved["label_probability"].tolist() == pytest.approx(sorted(doubtful["label_probability"]))
    assert len(saved) and (saved["suggested_label"] == saved["label"].map({"yes": "no", "no": "yes"})).all()


def test_a_table_too_long_for_the_page_keeps_rows_of_every_task(visit, fit, monkeypatch):
    monkeypatch.setattr(fit_page, "_MOST_ROWS", 30)
    table = long_table(150, [1, -1])
    page = visit(fit(table.assign(label=table["label"][::2]), all_tasks=True, folds=0)[1])
    page.locator("#prediction-table select").first.select_option("2")
    assert page.locator("#prediction-table output").text_content() == "Rows 1 to 10 of 10"
    assert "These are the first 30" in page.locator("#predictions").text_content()


def test_the_thresholds_command_runs_as_it_is_copied(visit, clinics, pytestconfig, monkeypatch):
    _, path = clinics
    program, *arguments = visit(path).locator("#threshold-command").text_content().split()
    monkeypatch.chdir(path.parent)
    new = pd.read_csv(pytestconfig.rootpath / "examples/new_clinic.csv").rename(columns={"age": FEATURE})
    new.to_csv("new.csv", index=False)
    assert program == "reltask" and main(arguments) == 0 and len(pd.read_csv("predicted.csv")) == len(new)


def test_paper_gets_every_row_that_the_filter_leaves_and_says_what_that_is(visit, fit):
    table = long_table(100, [1, -1])
    page = visit(fit(table.assign(label=table["label"][::2]), all_tasks=True, folds=0)[1])
    grid = page.locator("#prediction-table")
    grid.locator("select").first.select_option("2")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert grid.locator("tbody tr").count() == 75
    assert grid.locator("output").text_content() == "Rows 1 to 75 of 75, where task is 2"
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert grid.locator("tbody tr").count() == 15


def test_on_a_phone_a_pinned_number_leaves_room_for_the_figures_beside_it(visit, clinics):
    page = visit(clinics[1], width=390)
    for grid, n_columns in (("threshold-table", 4), ("prediction-table", 4), ("doubtful-labels", 4)):
        last = page.locator(f"#{grid} tbody tr").first.locator("td").nth(n_columns - 1).bounding_box()
        assert last["x"] + last["width"] <= 390, grid


@pytest.mark.parametrize("largest", [1.05, 1.8, 7, 400, 1e9])
def test_the_odds_fill_their_axis_however_wide_an_interval_is(largest):
    ratios = np.array([largest, largest**-0.2])
    effects = pd.DataFrame({"change": ["a", "b"], "odds_ratio": ratios})
    plot = Forest.of_odds_ratios(effects.assign(odds_ratio_low=ratios / 1e4, odds_ratio_high=ratios * 1e4))
    right, left = (float(plot.x(ratio).rstrip("%")) for ratio in ratios)
    assert right - left > 20 and 3 <= len(plot.ticks) <= 7


NUMBERS_ARE_IN_VIEW = """[...document.querySelectorAll('.forest td.number, #scores td')]
    .every(cell => cell.getBoundingClientRect().right <= innerWidth)"""
HIERARCHICAL = {"target": 0, "method": "hierarchical"}
PAGES = {
    "helped": (long_table(80, [1] * 6, repeats=6), HIERARCHICAL, "Transfer helped", "#calibration"),
    "hurt": (
        long_table(60, [-1] * 3),
        {"target": 0, "method": "all_together"},
        "Transfer hurt",
        "#confusion",
    ),
    "no difference": (long_table(900, [1], 20), HIERARCHICAL, "no real difference", "#calibration"),
    "few": (long_table(6, [1] * 3), HIERARCHICAL, "The gain over task 0 alone", "#stand-in-table"),
    "one label": (
        long_table(1, [1]),
        {"target": 0, "method": "rsm"},
        "too few rows to tell",
        "#source-table",
    ),
    "not tested": (
        long_table(9, [1]),
        {"target": 0, "method": "tcm", "folds": 0},
        "not tested",
        "#source-table",
    ),
    "no sources": (
        long_table(20, [1]),
        {"target": 0, "method": "single_task"},
        "no transfer to judge",
        "#scores",
    ),
    "no labels": (three_classes(5), HIERARCHICAL, "predicted as a new task", "#prediction-table"),
    "three classes": (three_classes(80), {"target": 0, "folds": 2}, "75 rows", "#confusion td >> nth=8"),
    "all tasks": (
        long_table(50, [1, -1, -1], 50),
        {"all_tasks": True, "folds": 2},
        "whether transfer helped",
        "#heat-map g >> nth=15",
    ),
    "many tasks": (
        long_table(12, [1, -1] * 30, 12),
        {"all_tasks": True, "folds": 0},
        "not tested",
        "#heat-map image",
    ),
}


@pytest.mark.parametrize("case", PAGES)
def test_every_kind_of_page_wide_and_narrow(visit, fit, case):
    table, options, answer, part = PAGES[case]
    _, path = fit(table, **options)
    for width in (1280, 360):
        page = visit(path, width=width)
        assert answer in page.locator("#answer").text_content()
        assert page.locator(part).is_visible()
        assert {"nan", "nan%", "None", "<NA>"}.isdisjoint(
            page.locator("main").inner_text().replace("None of", "").split()
        )
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(NUMBERS_ARE_IN_VIEW)


def test_calibrated_chances_lie_on_the_diagonal():
    rng = np.random.default_rng(0)
    chances = rng.uniform(0.01, 0.99, 5000)
    labels, by_model = (rng.random(5000) < chances).astype(int), {OURS: np.log([np.c_[1 - chances, chances]])}
    points = calibration(HeldOutClasses(labels, np.arange(5000), 0 * labels, by_model))
    assert points["said"].between(points["low"], points["high"]).sum() >= 8 and points["rows"].sum() == 5000
