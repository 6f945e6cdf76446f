from reltask.pipeline.running import running

job = snakemake.params.job
if __name__ == "__main__":  # a user's method may start processes, which import this file again
    with running(job, snakemake.log[0]) as check_unchanged:
        from reltask.experiments.score_cache import score_batches

        score_batches(job.batches, job.corpora, job.outputs[0], check_unchanged)
