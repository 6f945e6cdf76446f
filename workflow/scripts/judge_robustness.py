from reltask.pipeline.running import publishing

params = snakemake.params
with publishing(params.job, snakemake.log[0]) as folder:
    from reltask.analysis.claims.robustness import judge_robustness

    judge_robustness(params.job.outputs[0].parent, params.ranges, params.settings, params.ranges_used, folder)
