import json
from pathlib import Path

from reltask.study.jobs.files import STORE, corpus_files
from reltask.study.jobs.running import running

experiment, batches = snakemake.params.experiment, snakemake.params.batches
if __name__ == "__main__":  # a user's method may start processes, which import this file again
    with running(snakemake) as job:
        from reltask.study.fitting.batches import score_batches

        corpora = corpus_files(job.results, experiment)
        caches = job.results / STORE / "scores" / snakemake.wildcards.experiment
        scores = score_batches(experiment, batches, corpora, caches, job.recorder)
        (job.folder / Path(snakemake.output.scores).name).write_text(json.dumps(scores))
        if "reuters" in corpora:
            job.inherit([corpora["reuters"]])  # its stems come from NLTK
