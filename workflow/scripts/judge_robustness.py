from pathlib import Path

from reltask.study.jobs.running import running

params = snakemake.params
with running(snakemake) as job:
    from reltask.study.analysis.claims.robustness import judge_robustness

    judge_robustness(
        Path(snakemake.output[0]).parent, params.ranges, params.settings, params.ranges_used, job.folder
    )
