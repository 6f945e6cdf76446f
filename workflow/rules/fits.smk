fits = plan.fit_jobs.fits


# A pack is a run of one experiment's domains, named by a digest of all that their scores depend on.
# No input may be `ancient`: Snakemake then drops the jobs downstream of one that it reruns.
rule fit_methods:
    input:
        lambda wildcards: this_run.inputs(fits[wildcards.pack]),
    output:
        scores=plan.store / "fits/{pack}.json",
    params:
        job=lambda wildcards: fits[wildcards.pack],
    log:
        plan.logs / "fit_methods/{pack}.log",
    message:
        "Generating problems and fitting methods: {wildcards.pack}"
    script:
        "../scripts/fit_methods.py"
