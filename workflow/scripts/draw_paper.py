from reltask.study.jobs.running import running

with running(snakemake) as job:
    from reltask.study.analysis.figures.paper import draw_paper

    draw_paper(job.results, snakemake.params.figures, job.folder)
