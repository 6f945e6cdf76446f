# A path in the store ends in a digest of all that the file depends on, so dates do not matter: `ancient`.
rule generate_problems:
    input:
        ticket=ancient(lambda wildcards: plan.problems[wildcards.batch].ticket),
        corpora=ancient(lambda wildcards: plan.problems[wildcards.batch].inputs),
    output:
        plan.store / "problems/{batch}.npz",
    message:
        "Generating {wildcards.batch}"
    shell:
        RUN_TICKET
