# A path in the store ends in a digest of its ticket's content, so the ticket's date does not matter.
# No other input may be `ancient`: Snakemake then drops the jobs downstream of one that it reruns.
rule generate_problems:
    input:
        ticket=ancient(lambda wildcards: plan.problems[wildcards.batch].ticket),
        corpora=lambda wildcards: plan.problems[wildcards.batch].inputs,
    output:
        plan.store / "problems/{batch}.npz",
    message:
        "Generating {wildcards.batch}"
    shell:
        RUN_TICKET
