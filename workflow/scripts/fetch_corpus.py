from reltask.pipeline.running import running

job = snakemake.params.job
with running(job, snakemake.log[0]):
    from reltask.problems.corpora.catalogue import write_archive
    from reltask.problems.corpora.fetch import fetch

    write_archive(fetch(job.corpus, snakemake.params.source, job.experiments), job.outputs[0])
