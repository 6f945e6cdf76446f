from reltask.pipeline.running import publishing

params = snakemake.params
with publishing(params.job, snakemake.log[0]) as folder:
    from reltask.analysis.experiment import collect_scores

    collect_scores(params.provenance, params.job.inputs, folder)
