from reltask.study.jobs.running import running

params = snakemake.params
with running(snakemake) as folder:
    from reltask.study.analysis.scores import collect_scores

    collect_scores(params.experiment, params.code, params.commit, snakemake.input.fits, folder)
