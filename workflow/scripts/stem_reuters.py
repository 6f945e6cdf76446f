from reltask.pipeline.running import running

job = snakemake.params.job
with running(job, snakemake.log[0]) as check_unchanged:
    from reltask.problems.news import read_news, write_news

    news = read_news(job.inputs[0])
    check_unchanged()
    write_news(news, job.outputs[0])
