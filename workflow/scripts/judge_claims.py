from pathlib import Path

from reltask.study.jobs.running import running

with running(snakemake) as folder:
    from reltask.study.analysis.claims.table import write_claims

    write_claims(Path(snakemake.output[0]).parent, snakemake.params.experiments, folder / "claims.csv")
