rule fetch_corpus:
    input:
        ticket=ancient(lambda wildcards: plan.corpora[wildcards.corpus].ticket),
    output:
        plan.store / "corpora/{corpus}.zip",
    localrule: True  # compute nodes often have no network
    priority: 1  # a download is slow, and the other experiments can run meanwhile
    message:
        "Getting the corpus {wildcards.corpus}"
    shell:
        RUN_TICKET
