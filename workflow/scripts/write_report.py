from reltask.pipeline.running import publishing

params = snakemake.params
with publishing(params.job, snakemake.log[0]) as folder:
    from reltask.analysis.pages.results import write_report

    write_report(params.job.results, params.experiments, folder / "report.html", params.with_robustness)
