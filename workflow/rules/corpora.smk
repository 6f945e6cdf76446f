rule fetch_corpus:
    output:
        archive=STORE / "corpora/{corpus}.zip",
    params:
        marker=OURS,
        download=lambda wildcards: Download(
            study.config.corpus_source,
            [name for name, experiment in EXPERIMENTS.items() if wildcards.corpus in corpora_of(experiment)],
        ),
    log:
        STORE / "logs/fetch_corpus/{corpus}.log",
    localrule: True  # compute nodes often have no network
    priority: 1  # a download is slow, and the other experiments can run meanwhile
    message:
        "Getting the corpus {wildcards.corpus}"
    script:
        "../scripts/fetch_corpus.py"


rule stem_reuters:
    input:
        archive=STORE / "corpora/reuters.zip",
    output:
        stems=STORE / "stems/reuters.npz",
    params:
        marker=OURS,
    log:
        STORE / "logs/stem_reuters.log",
    priority: 1
    message:
        "Stemming Reuters"
    script:
        "../scripts/stem_reuters.py"
