# Scores are also cached in _store/scores, so a job that runs again fits only what is new.
# No input may be `ancient`: Snakemake then drops the jobs downstream of one that it reruns.
rule fit_methods:
    input:
        corpora=lambda wildcards: list(corpus_files(RESULTS, part(wildcards).experiment).values()),
        data=lambda wildcards: users_files(part(wildcards).experiment),
    output:
        scores=STORE / "fits/{experiment}/{domains,[^/]+}.json",
    params:
        marker=OURS,
        experiment=lambda wildcards: part(wildcards).experiment,
        batches=lambda wildcards: part(wildcards).batches,
    log:
        STORE / "logs/fit_methods/{experiment}/{domains}.log",
    message:
        "Generating problems and fitting methods: {wildcards.experiment}, {wildcards.domains}"
    script:
        "../scripts/fit_methods.py"
