# One rule per experiment, since its kind and figure settings decide which files it has.
for experiment, analysis in plan.analyses.items():

    rule:
        name:
            f"analyse_{experiment}"
        input:
            lambda _, job=analysis: this_run.inputs(job),
        output:
            [
                report(str(path), caption=f"../report/{path.stem}.rst", category=experiment)
                for path in analysis.outputs
            ],
        params:
            job=analysis,
            provenance=plan.provenance[experiment],
        log:
            plan.logs / f"analyse/{experiment}.log",
        message:
            f"Making the tables and figures of {experiment}"
        script:
            "../scripts/analyse_experiment.py"


rule judge_claims:
    input:
        lambda _: this_run.inputs(plan.claims),
    output:
        [report(str(path), caption=f"../report/{path.stem}.rst", category="Claims") for path in plan.claims.outputs],
    params:
        job=plan.claims,
        experiments=list(plan.analyses),
    log:
        plan.logs / "judge_claims.log",
    message:
        "Testing the claims"
    script:
        "../scripts/judge_claims.py"


rule write_report:
    input:
        lambda _: this_run.inputs(plan.report),
    output:
        plan.report.outputs,
    params:
        job=plan.report,
        experiments=list(plan.analyses),
        with_robustness=plan.robustness is not None,
    log:
        plan.logs / "write_report.log",
    message:
        "Writing {output}"
    script:
        "../scripts/write_report.py"
