from reltask.pipeline.running import publishing

params = snakemake.params
with publishing(params.job, snakemake.log[0]) as folder:
    from reltask.analysis.claims.table import write_claims

    write_claims(params.job.results, params.experiments, folder / "claims.csv")
