import ast
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from worlds import experiment_of

from reltask.study.analysis.claims.table import write_claims
from reltask.study.analysis.experiment import analyse_experiment
from reltask.study.analysis.report.results import write_report
from reltask.study.fitting.machine import this_machine
from reltask.support.csv_files import read_csv
from reltask.support.pages.grid import PAGE_ROWS, format_cell

MARKUP = '</script><b>x</b>"<!--'
DOMAINS = ["007", "NA", "=1+1", "$a_b$", MARKUP]
EXPERIMENT = "étude.1"
LABELS = {"rsm": "RSM", "tcm": MARKUP, "single_task": "single-task", "all_together": "all together"}


def analyse(results, name, domains):
    rng = np.random.default_rng(0)
    levels = {"rsm": -0.3, "tcm": -0.1, "single_task": -0.9, "all_together": -0.5}
    records = [
        {
            "domain": domain,
            "replicate": replicate,
            "problem": f"{domain} {replicate}",
            "target": None,
            "notes": [f"A note on {MARKUP}"],
            "scores": {
                method: {
                    "log_likelihood": level - rng.exponential(0.1),
                    "accuracy": 0.875,
                    "seconds": 0,
                    "calibration": [[1], [1], [1]],
                }
                for method, level in levels.items()
            },
        }
        for domain in domains
        for replicate in range(60)
    ]
    records[7]["scores"]["single_task"]["log_likelihood"] = -np.inf
    records[9]["scores"]["single_task"]["log_likelihood"] = np.nan
    fits = {"records": records, "machines": [this_machine()], "corpora": {}, "files": {MARKUP: "f" * 64}}
    (results / "scores.json").write_text(json.dumps(fits))
    experiment = experiment_of(LABELS, domains, name, MARKUP)
    analyse_experiment(
        experiment,
        {"import:numpy": "library numpy 2.0 abc"},
        "abc123",
        [results / "scores.json"],
        results / name,
    )
    write_claims(results, [name], results / "claims.csv")
    write_report(results, [name], results / "report.html")
    return results / "report.html"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return analyse(tmp_path_factory.mktemp("my results"), EXPERIMENT, DOMAINS)


@pytest.fixture(scope="module")
def reproduction(tmp_path_factory):
    return analyse(tmp_path_factory.mktemp("paper"), "exp1", [f"d{number:02}" for number in range(1, 11)])


@pytest.fixture(scope="module")
def replicates(report):
    return read_csv(report.parent / EXPERIMENT / "replicates.csv", ["domain", "method"])


def saved(page, control):
    """By keyboard."""
    with page.expect_download() as download:
        control.press("Enter")
    return download.value.path()


def column(grid, number):
    return grid.locator(f"tbody td:nth-child({number})").all_text_contents()


def test_a_users_own_study_opens_with_no_claims_and_shows_its_notes(visit, report):
    page = visit(report)
    assert page.locator("h2").all_text_contents() == [EXPERIMENT, "Provenance"]
    assert "Kaski" not in page.locator("body").inner_text()
    assert page.locator(".notes li").all_text_contents() == [f"A note on {MARKUP}"]
    assert "abc123" in page.locator("#provenance").text_content()


def test_the_reproduction_opens_with_the_paper_and_each_claim_has_its_comparisons(visit, reproduction):
    page = visit(reproduction)
    assert all(words in page.locator("header").inner_text() for words in ("Kaski", "Relevant Subtask Model"))
    claim = page.locator("#claim-exp1_naive_methods_poor")
    assert claim.locator("summary .verdict").all_text_contents() == ["reproduced", "not run"]
    own = pd.read_csv(reproduction.with_name("comparisons.csv")).query("claim == 'exp1_naive_methods_poor'")
    assert claim.locator("summary .plotted").all_text_contents() == ["as plotted: yes"]
    assert column(claim, 2) == (["single-task", "all together"] * 11)[:PAGE_ROWS]
    assert column(claim, 11) == list(map(format_cell, own["p_holm"][:PAGE_ROWS]))
    evidence = pd.read_csv(reproduction.with_name("claims.csv"), index_col="claim")["evidence"]
    assert evidence["exp1_naive_methods_poor"] in claim.locator(".evidence").inner_text()
    claim.get_by_role("link", name="The figure").click()
    assert page.locator(":target h2").text_content() == "exp1"


def test_a_search_finds_labels_and_tells_winners_apart(visit, report):
    grid = visit(report).locator("[id^=wilcoxon-]")
    for query, rows in [("RSM is better", 10), (f"{MARKUP} is better", 5), ("single-task is better", 0)]:
        grid.get_by_label("Search").fill(query)
        assert column(grid, 5) == [query] * rows
    for query, rows in [("single-task", 10), ("single_task", 10), ("007 single", 2)]:
        grid.get_by_label("Search").fill(query)
        assert column(grid, 4) == ["single-task"] * rows


@pytest.mark.parametrize(
    ("table", "query", "rows"),
    [
        ("summary", "d10 log_likelihood", 4),
        ("summary", "d10 single-task", 4),
        ("regret", "all_together d10", 1),
        ("summary", "d10 likelihood", 4),
        ("summary", "d10 log_likel", 4),
        ("summary", "d10 sing accur", 1),
    ],
)
def test_a_search_takes_names_of_several_words(visit, reproduction, table, query, rows):
    grid = visit(reproduction).locator(f"[id^={table}-]")
    grid.get_by_label("Search").fill(query)
    assert column(grid, 1) == ["d10"] * rows


@pytest.mark.parametrize(
    "table", ["wilcoxon-", "summary-", "replicates-", "overall-", "comparisons-exp1_naive"]
)
def test_on_a_phone_a_tables_first_view_has_a_number(visit, reproduction, table):
    box = visit(reproduction, width=390).locator(f"[id^={table}] td.number:visible").first.bounding_box()
    assert box["x"] + box["width"] <= 390


def test_no_sticky_bar_covers_the_focused_claim(visit, reproduction):
    page = visit(reproduction)
    page.locator("#provenance").scroll_into_view_if_needed()
    claim = page.locator("#claim-exp1_naive_methods_poor summary")
    claim.evaluate("summary => summary.scrollIntoView()")
    heads = page.locator(".claims .heads").bounding_box()
    assert claim.bounding_box()["y"] >= heads["y"] + heads["height"]


def test_filtered_tables_and_figures_can_be_saved(visit, report, replicates):
    page = visit(report)
    grid = page.locator("[id^=replicates-]")
    grid.get_by_label("method").select_option("single_task")
    file = saved(page, grid.get_by_role("button", name="Save CSV"))
    expected = replicates[replicates["method"] == "single_task"].reset_index(drop=True)
    pd.testing.assert_frame_equal(read_csv(file, ["domain", "method"]), expected, check_exact=True)
    assert "\n'=1+1," in file.read_text()
    means = pd.read_csv(saved(page, page.locator(".switch button")))
    assert means["metric"].tolist() == ["log_likelihood"] * 20
    for kind in ("png", "pdf"):
        file = saved(page, page.get_by_role("link", name=f"Save {kind.upper()}").first)
        assert file.read_bytes() == (report.parent / EXPERIMENT / f"figure.{kind}").read_bytes()


def test_printing_keeps_the_last_columns(visit, report, tmp_path):
    page = visit(report)
    first_row = page.locator("[id^=wilcoxon-] tbody tr").first.locator(".number").all_text_contents()
    page.pdf(path=tmp_path / "printed.pdf", format="A4")
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "printed.pdf", "-"], text=True)
        assert " ".join(first_row) in " ".join(text.split())


def test_on_a_phone_a_rows_names_stay_in_view(visit, report):
    grid = visit(report, width=360).locator("[id^=wilcoxon-]")
    assert grid.locator(".scroll").evaluate("panel => (panel.scrollLeft = 9999, panel.scrollLeft)") > 300
    names = grid.locator("td").first
    assert 0 <= names.bounding_box()["x"] < 30
    assert (
        names.evaluate("cell => getComputedStyle(cell, '::after').content")
        == '"log_likelihood · RSM · all together · RSM is better"'
    )


def test_sorting_filtering_and_paging(visit, report, replicates):
    grid = visit(report).locator("[id^=replicates-]")
    assert grid.locator("output").text_content() == "Rows 1 to 15 of 1,200"
    for ascending in (True, False):
        grid.get_by_role("button", name="log_likelihood").click()
        expected = replicates["log_likelihood"].sort_values(ascending=ascending)[:PAGE_ROWS]
        assert column(grid, 4) == [format_cell(value) for value in expected]

    grid.get_by_label("domain").select_option(MARKUP)
    grid.get_by_label("Search").fill("TCM")
    grid.get_by_role("button", name="Next").click()
    chosen = replicates[(replicates["domain"] == MARKUP) & (replicates["method"] == "tcm")]
    expected = chosen["log_likelihood"].sort_values(ascending=False)[PAGE_ROWS : 2 * PAGE_ROWS]
    assert column(grid, 4) == [format_cell(value) for value in expected]
    assert grid.locator("output").text_content() == "Rows 16 to 30 of 60"

    grid.get_by_label("Search").fill("nothing has this")
    assert (column(grid, 1), grid.locator("output").text_content()) == ([], "No rows")


def test_means_follow_the_chosen_metric(visit, report):
    page = visit(report)
    assert page.locator(".means:visible td").first.inner_text().startswith("-0.")
    page.locator(".switch select").select_option("accuracy")
    assert set(page.locator(".means:visible td").all_inner_texts()) == {"0.8750\n0.875 to 0.875"}


@pytest.mark.parametrize("scripts", [True, False])
def test_names_stay_text_and_a_phone_needs_no_sideways_scroll(visit, report, scripts):
    page = visit(report, width=360, scripts=scripts)
    assert column(page.locator("[id^=summary-]"), 1)[0] == DOMAINS[0]
    assert page.locator(".means").first.locator("tbody th").all_text_contents() == DOMAINS
    assert page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_search_tells_a_grids_values_apart(visit, tmp_path):
    domains = ["df=2, flips=0", "df=2, flips=0.1", "df=20, flips=0"]
    grid = visit(analyse(tmp_path, "heavy", domains)).locator("[id^=summary-]")
    for query, expected in [("df=2 log_likelihood", domains[:2]), ("rsm log flips=0", domains[::2])]:
        grid.get_by_label("Search").fill(query)
        assert sorted(set(column(grid, 1))) == expected


def test_a_row_gives_its_replay_call_and_the_tex_table_can_be_saved(visit, report):
    page = visit(report)
    grid = page.locator("[id^=replicates-]")
    grid.get_by_role("combobox", name="domain").select_option(MARKUP)
    calls = [page.locator(".replay").text_content()]
    grid.get_by_role("button", name="replicate 2, tcm").press("Enter")
    calls.append(page.locator(".replay").text_content())
    first, chosen = (ast.parse(call).body[1].value for call in calls)
    assert [argument.value for argument in first.args] == [EXPERIMENT, "007", 0, "all_together"]
    assert [argument.value for argument in chosen.args] == [EXPERIMENT, MARKUP, 2, "tcm"]
    assert Path(chosen.keywords[0].value.value) == report.parent
    file = saved(page, page.get_by_role("link", name="Save summary.tex"))
    assert file.read_bytes() == (report.parent / EXPERIMENT / "summary.tex").read_bytes()


def test_the_focus_stays_on_the_last_page_and_clear_of_the_pinned_column(visit, reproduction):
    page = visit(reproduction, width=700)
    grid = page.locator("[id^=regret-]")
    for _ in range(4):
        grid.get_by_role("button", name="Next").press("Enter")
    assert grid.locator("output").text_content() == "Rows 31 to 40 of 40"
    assert page.evaluate("document.activeElement.textContent") == "Next"

    headings = page.locator("[id^=wilcoxon-] th")
    headings.last.get_by_role("button").focus()
    for _ in range(headings.count() - 2):
        page.keyboard.press("Shift+Tab")
        pinned, focused = headings.first.bounding_box(), page.locator(":focus").bounding_box()
        assert focused["x"] >= pinned["x"] + pinned["width"] - 1


def test_a_link_opens_its_claim_and_a_phone_starts_with_results(browser, reproduction):
    page = browser.new_page(viewport={"width": 390, "height": 700})
    page.goto(reproduction.as_uri())
    assert page.locator("#claims h2").bounding_box()["y"] < 500
    page.goto(f"{reproduction.as_uri()}#claim-exp1_rsm_beats_tcm")
    expect(page.locator("#claim-exp1_rsm_beats_tcm .evidence")).to_be_visible()
    assert all(words in page.locator(":target").inner_text() for words in ("Holds if", "Fails if"))
    page.close()


def test_same_tables_give_the_same_bytes(report, tmp_path):
    write_report(report.parent, [EXPERIMENT], tmp_path / "again.html")
    assert (tmp_path / "again.html").read_bytes() == report.read_bytes()


def test_cells():
    values = [-0.12345678, 2e-12, -0.0, -np.inf, np.nan, None, 40, False, "007"]
    assert list(map(format_cell, values)) == [
        "-0.1235",
        "2.00e-12",
        "0.0000",
        "-inf",
        "",
        "",
        "40",
        "no",
        "007",
    ]
