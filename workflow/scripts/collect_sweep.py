from reltask.study.jobs.running import running

params = snakemake.params
with running(snakemake) as job:
    from reltask.study.analysis.scores import collect_scores

    job.inherit(snakemake.input.fits)
    collect_scores(
        params.experiment, job.recorder.everything(), params.commit, snakemake.input.fits, job.folder
    )
