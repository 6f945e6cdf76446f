from reltask.study.jobs.running import running

with running(snakemake) as job:
    from reltask.study.analysis.claims.table import write_claims

    write_claims(job.results, snakemake.params.experiments, job.folder / "claims.csv")
