from reltask.study.jobs.running import running

corpus, download = snakemake.wildcards.corpus, snakemake.params.download
with running(snakemake) as job:
    from reltask.study.problems.corpora.catalogue import write_archive
    from reltask.study.problems.corpora.fetch import fetch

    write_archive(fetch(corpus, download.source, download.experiments), job.folder / f"{corpus}.zip")
