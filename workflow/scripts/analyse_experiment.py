from reltask.study.jobs.running import running

params = snakemake.params
with running(snakemake) as job:
    from reltask.study.analysis.experiment import analyse_experiment

    job.inherit(snakemake.input.fits)
    analyse_experiment(
        params.experiment, job.recorder.everything(), params.commit, snakemake.input.fits, job.folder
    )
