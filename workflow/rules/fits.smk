rule fit_methods:
    input:
        ticket=ancient(lambda wildcards: plan.fits[wildcards.batch].ticket),
        problems=lambda wildcards: plan.fits[wildcards.batch].inputs,
    output:
        plan.store / "fits/{batch}.json",
    message:
        "Fitting {wildcards.batch}"
    shell:
        RUN_TICKET
