rule fetch_corpus:
    input:
        ticket=ancient(lambda wildcards: plan.corpora[wildcards.corpus].ticket),
    output:
        plan.store / "corpora/{corpus}.zip",
    localrule: True  # compute nodes often have no network
    message:
        "Getting the corpus {wildcards.corpus}"
    shell:
        RUN_TICKET
