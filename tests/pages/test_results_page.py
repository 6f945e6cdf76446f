import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imsave

from reltask.analysis.pages.grid import PAGE_ROWS, format_cell
from reltask.analysis.pages.results import write_report
from reltask.support.csv_files import write_csv

MARKUP = '</script><b>x</b>"<!--'
DOMAINS = ["007", "NA", "=1+1", "$a_b$", MARKUP]
EXPERIMENT = "étude.1"


@pytest.fixture(scope="module")
def replicates():
    keys = pd.MultiIndex.from_product(
        [DOMAINS, range(2500), ["rsm", "tcm"]], names=["domain", "replicate", "method"]
    )
    table = keys.to_frame(index=False)
    table["log_likelihood"] = -np.random.default_rng(0).exponential(3, len(table))
    table.loc[[700, 900], "log_likelihood"] = [-np.inf, np.nan]
    return table.assign(converged=True)


@pytest.fixture(scope="module")
def report(tmp_path_factory, replicates):
    results = tmp_path_factory.mktemp("my results")
    folder = results / EXPERIMENT
    write_csv(replicates, folder / "replicates.csv")
    summary = [
        {
            "domain": domain,
            "method": "rsm",
            "metric": metric,
            "mean": mean,
            "ci_low": np.nan,
            "ci_high": np.nan,
        }
        for domain in DOMAINS
        for metric, mean in [("log_likelihood", -0.25), ("accuracy", 0.875)]
    ]
    write_csv(pd.DataFrame(summary), folder / "summary.csv")
    write_csv(pd.DataFrame(columns=["domain", "p_value"]), folder / "wilcoxon.csv")
    imsave(folder / "figure.png", np.zeros((30, 2000)))
    config = {"description": MARKUP, "methods": {"rsm": {"label": MARKUP}}}
    provenance = {"config": config, "packages": {"numpy": "2.0"}, "python": "3.11", "commit": "abc123"}
    provenance |= {"sources": {}, "corpora": {}, "files": {MARKUP: "f" * 64}}
    (folder / "provenance.json").write_text(json.dumps(provenance))
    claims = {
        "claim": ["first", "second"],
        "statement": [MARKUP, "Another"],
        "experiment": [EXPERIMENT, "absent"],
        "test": "A test",
        "evidence": ["p = 0.001", ""],
        "verdict": ["not reproduced", "not run"],
        "evidence_with_prior": ["p = 0.002", ""],
        "verdict_with_prior": ["reproduced", ""],
    }
    write_csv(pd.DataFrame(claims), results / "claims.csv")
    write_report(results, [EXPERIMENT], results / "report.html")
    return results / "report.html"


def column(grid, number):
    return grid.locator(f"tbody td:nth-child({number})").all_text_contents()


def test_claims_come_first_and_link_to_their_evidence(visit, report):
    page = visit(report)
    assert page.locator("h2").all_text_contents() == ["Claims", EXPERIMENT, "Provenance"]
    assert page.locator(".claims .verdict").all_text_contents() == ["not reproduced", "reproduced", "not run"]
    page.locator(".claims a").click()
    assert page.locator(":target h2").text_content() == EXPERIMENT
    assert page.locator(":target img").evaluate("image => image.naturalWidth") == 2000
    assert "abc123" in page.locator("#provenance").text_content()


def test_sorting_filtering_and_paging(visit, report, replicates):
    grid = visit(report).locator("[id^=replicates-]")
    assert grid.locator("output").text_content() == "Rows 1 to 15 of 25,000"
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
    assert grid.locator("output").text_content() == "Rows 16 to 30 of 2,500"

    grid.get_by_label("Search").fill("nothing has this")
    assert (column(grid, 1), grid.locator("output").text_content()) == ([], "No rows")


def test_means_follow_the_chosen_metric(visit, report):
    page = visit(report)
    assert set(page.locator(".means:visible td").all_inner_texts()) == {"-0.2500"}
    page.locator(".switch select").select_option("accuracy")
    assert set(page.locator(".means:visible td").all_inner_texts()) == {"0.8750"}


@pytest.mark.parametrize("scripts", [True, False])
def test_names_stay_text_and_a_phone_needs_no_sideways_scroll(visit, report, scripts):
    page = visit(report, width=360, scripts=scripts)
    assert column(page.locator("[id^=summary-]"), 1)[::2] == DOMAINS
    assert page.locator(".statement").first.text_content() == MARKUP
    assert page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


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
