from pathlib import Path

from reltask.study.jobs.files import corpus_files
from reltask.study.jobs.running import running

experiment = snakemake.params.experiment
if __name__ == "__main__":  # a user's generator may start processes, which import this file again
    with running(snakemake) as job:
        from reltask.study.problems.export import export_problems
        from reltask.study.problems.kinds import settings_of

        (domain,) = experiment["domains"].values()
        job.recorder.note(settings_of(experiment, domain).paths())
        paths = [job.folder / Path(file).name for file in snakemake.output]
        export_problems(experiment, corpus_files(job.results, experiment), *paths)
