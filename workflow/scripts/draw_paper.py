from pathlib import Path

from reltask.study.jobs.running import running

with running(snakemake) as folder:
    from reltask.study.analysis.figures.paper import draw_paper

    draw_paper(Path(snakemake.output[0]).parents[1], snakemake.params.figures, folder)
