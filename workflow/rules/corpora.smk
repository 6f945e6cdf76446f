downloads, stemmings = plan.fit_jobs.downloads, plan.fit_jobs.stemmings


rule fetch_corpus:
    input:
        lambda wildcards: this_run.inputs(downloads[wildcards.corpus]),
    output:
        archive=plan.store / "corpora/{corpus}.zip",
    params:
        job=lambda wildcards: downloads[wildcards.corpus],
        source=plan.config.corpus_source,
    log:
        plan.logs / "fetch_corpus/{corpus}.log",
    localrule: True  # compute nodes often have no network
    priority: 1  # a download is slow, and the other experiments can run meanwhile
    message:
        "Getting the corpus {wildcards.corpus}"
    script:
        "../scripts/fetch_corpus.py"


rule stem_reuters:
    input:
        lambda wildcards: this_run.inputs(stemmings[wildcards.digest]),
    output:
        stems=plan.store / "stems/{digest}.npz",
    params:
        job=lambda wildcards: stemmings[wildcards.digest],
    log:
        plan.logs / "stem_reuters/{digest}.log",
    priority: 1
    message:
        "Stemming Reuters"
    script:
        "../scripts/stem_reuters.py"
