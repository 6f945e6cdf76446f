from reltask.study.jobs.running import running

params = snakemake.params
with running(snakemake) as job:
    from reltask.study.analysis.report.results import write_report

    write_report(
        job.results,
        params.experiments,
        job.folder / "report.html",
        params.figures,
        bool(snakemake.input.robustness),
    )
