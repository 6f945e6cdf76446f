from pathlib import Path

from reltask.study.jobs.running import running

with running(snakemake) as job:
    from reltask.study.problems.news import read_news, write_news

    write_news(read_news(Path(snakemake.input.archive)), job.folder / "reuters.npz")
