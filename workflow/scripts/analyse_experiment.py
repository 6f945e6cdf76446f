from reltask.pipeline.running import publishing

params = snakemake.params
with publishing(params.job, snakemake.log[0]) as folder:
    from reltask.analysis.experiment import analyse_experiment

    analyse_experiment(params.provenance, params.job.inputs, folder)
