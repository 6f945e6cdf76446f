import pandas as pd
import pytest

from reltask.cli.main import main
from reltask.support.csv_files import read_csv

TARGET, SOURCE, FEATURE = "<b>x</b>", "</script><b>$a_b$", "=1+1<b>"


@pytest.fixture(scope="module")
def fit(tmp_path_factory, pytestconfig):
    def fit(*options, skipped_rows=0):
        folder = tmp_path_factory.mktemp("fit")
        table = pd.read_csv(pytestconfig.rootpath / "examples/clinics.csv")[skipped_rows:]
        table = table.replace({"harbour": TARGET, "abbey": SOURCE}).rename(columns={"age": FEATURE})
        table.to_csv(folder / "table.csv", index=False)
        columns = ["--task", "clinic", "--label", "readmitted", "--item", "patient", "--target", TARGET]
        assert main(["fit", str(folder / "table.csv"), *columns, "--out", str(folder), *options]) == 0
        return folder

    return fit


@pytest.fixture(scope="module")
def fitted(fit):
    return fit()


def test_the_answer_comes_first_with_the_tables_numbers(visit, fitted):
    page = visit(fitted / "report.html")
    comparison = pd.read_csv(fitted / "comparison.csv")
    assert comparison["verdict"][1] in page.locator("main p").first.text_content()
    shown = page.locator("#scores td:nth-child(2)").all_text_contents()
    assert shown == [f"{score:.4f}" for score in comparison["log_likelihood"]]
    interval = f"{comparison['gain_low'][1]:+.3f} to {comparison['gain_high'][1]:+.3f}"
    assert interval in page.locator("#answer li").first.text_content()
    assert str(fitted) not in page.content()


def test_many_sources_are_cut_to_the_most_relevant(visit, fit, monkeypatch):
    monkeypatch.setattr("reltask.analysis.pages.fit._MOST_BARS", 2)
    folder = fit("--method", "rsm", "--folds", "0")
    page = visit(folder / "report.html")
    sources = read_csv(folder / "sources.csv", ["source"])
    assert page.locator("#sources .forest tbody th").all_text_contents() == sources["source"][:2].tolist()
    assert f"above 0.5 for {(sources['relevance'] > 0.5).sum()} of the 8" in page.content()


def test_sorting_and_filtering(visit, fitted):
    page = visit(fitted / "report.html")
    sources = read_csv(fitted / "sources.csv", ["source"])
    page.locator("#source-table").get_by_role("button", name="relevance_high").click()
    shown = page.locator("#source-table td:nth-child(6)").all_text_contents()
    assert list(map(float, shown)) == pytest.approx(sorted(sources["relevance_high"]), abs=1e-4)
    page.locator("#row-table").get_by_label("task").select_option(SOURCE)
    assert page.locator("#row-table output").text_content() == "Rows 1 to 15 of 150"


def test_names_stay_text_and_a_phone_needs_no_sideways_scroll(visit, fitted):
    page = visit(fitted / "report.html", width=360)
    assert TARGET in page.title()
    assert {SOURCE, FEATURE} <= set(page.locator(".forest th").all_text_contents())
    assert page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(
    ("options", "skipped_rows", "answer"),
    [
        (["--method", "hierarchical"], 54, "too few rows to tell"),
        (["--method", "rsm"], 59, "too few rows to tell"),
        (["--method", "tcm", "--folds", "0"], 0, "not tested"),
        (["--method", "single_task"], 0, "no transfer to judge"),
    ],
)
def test_pages_with_parts_missing(visit, fit, options, skipped_rows, answer):
    page = visit(fit(*options, skipped_rows=skipped_rows) / "report.html")
    assert answer in page.locator(".answer").text_content()
    assert "nan" not in page.locator("main").inner_text().split()
