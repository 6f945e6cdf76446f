"""No fit is made twice. The small config has two domains, three replicates and two methods."""

import shutil

from workflow_runs import logged


def test_a_second_run_does_nothing_even_after_moving_and_forgetting(study):
    assert "Nothing to be done" in study.run()
    shutil.rmtree(study.folder / ".snakemake")
    study.results.rename(study.folder / "elsewhere")
    assert "Nothing to be done" in study.run("--config", "results_dir=elsewhere")


def test_a_forced_job_does_not_hide_an_edit(study):
    study.overlay({"domains": {"far": None}})
    study.run("tables", "--forcerun", "analyse_small")
    assert set(study.replicates()["domain"]) == {"near"}
    assert not study.take_fits()


def keeps_earlier_rows(study, finished):
    return set(finished.published()["small/replicates.csv"].splitlines()) < set(
        study.published()["small/replicates.csv"].splitlines()
    )


def test_a_new_domain_fits_only_that_domain(study, finished):
    study.overlay({"domains": {"between": {"spread": 0.5}}})
    study.run("results/small/summary.csv")
    assert study.take_fits() == {"alone": 3, "pooled": 3}
    assert keeps_earlier_rows(study, finished)
    assert not (study.results / "report.html").exists(), "it showed the table that was replaced"


def test_a_new_method_fits_only_that_method(study, finished):
    study.overlay({"methods": ["added", "alone", "pooled"]}, methods={"added": logged("added")})
    study.run("tables")
    assert study.take_fits() == {"added": 6}
    assert keeps_earlier_rows(study, finished)


def test_more_replicates_leave_the_earlier_ones_unchanged(study, finished):
    study.overlay({"replicates": 52})
    study.run("tables")
    assert study.take_fits() == {"alone": 2 * 49, "pooled": 2 * 49}
    assert keeps_earlier_rows(study, finished)
    assert (
        study.replicates().groupby(["domain", "method"])["replicate"].agg(list).tolist() == [[*range(52)]] * 6
    )


def test_a_new_label_refits_nothing(study, finished):
    study.overlay(methods={"alone": {"label": "renamed"}})
    study.run("tables")
    assert not study.take_fits()
    assert study.published()["small/figure.png"] != finished.published()["small/figure.png"]
