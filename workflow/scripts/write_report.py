from pathlib import Path

from reltask.study.jobs.running import running

params, results = snakemake.params, Path(snakemake.output.page).parent
with running(snakemake) as folder:
    from reltask.study.analysis.report.results import write_report

    write_report(
        results, params.experiments, folder / "report.html", params.figures, bool(snakemake.input.robustness)
    )
