# One rule per experiment, since its kind and figure settings decide which files it has.
for experiment, analysis in plan.analyses.items():

    rule:
        name:
            f"analyse_{experiment}"
        input:
            ticket=analysis.ticket,
            scores=analysis.inputs,
        output:
            [
                report(str(path), caption=f"../report/{path.stem}.rst", category=experiment)
                for path in analysis.outputs
            ],
        message:
            f"Making the tables and figures of {experiment}"
        shell:
            RUN_TICKET


rule judge_claims:
    input:
        ticket=plan.claims.ticket,
        tables=plan.claims.inputs,
    output:
        report(str(plan.claims.outputs[0]), caption="../report/claims.rst", category="Claims"),
    message:
        "Testing the claims"
    shell:
        RUN_TICKET


rule write_report:
    input:
        ticket=plan.report.ticket,
        results=plan.report.inputs,
    output:
        plan.report.outputs,
    message:
        "Writing {output}"
    shell:
        RUN_TICKET
