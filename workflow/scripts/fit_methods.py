import json
from functools import partial
from pathlib import Path

from reltask.study.jobs.running import check_unchanged, running, store_of

params, output = snakemake.params, Path(snakemake.output.scores)
if __name__ == "__main__":  # a user's method may start processes, which import this file again
    with running(snakemake) as folder:
        from reltask.study.fitting.score_cache import score_batches

        corpora = {Path(file).stem: Path(file) for file in snakemake.input.corpora}
        caches = store_of(snakemake) / "scores" / snakemake.wildcards.experiment
        scores = score_batches(
            params.experiment, params.batches, corpora, caches, partial(check_unchanged, snakemake)
        )
        (folder / output.name).write_text(json.dumps(scores))
