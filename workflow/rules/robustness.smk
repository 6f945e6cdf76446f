for experiment, sweep in plan.sweeps.items():

    rule:
        name:
            f"collect_sweep_{experiment}"
        input:
            lambda _, job=sweep: this_run.inputs(job),
        output:
            sweep.outputs,
        params:
            job=sweep,
            provenance=plan.provenance[f"robustness/{experiment}"],
        log:
            plan.logs / f"collect_sweep/{experiment}.log",
        message:
            f"Collecting the scores of {experiment} at every setting"
        script:
            "../scripts/collect_sweep.py"


if plan.robustness:

    rule judge_robustness:
        input:
            lambda _: this_run.inputs(plan.robustness),
        output:
            [
                report(str(path), caption="../report/robustness.rst", category="Robustness")
                for path in plan.robustness.outputs
            ],
        params:
            job=plan.robustness,
            ranges=plan.config.robustness.ranges,
            settings=plan.config.robustness.settings,
            ranges_used=plan.config.robustness.ranges_used,
        log:
            plan.logs / "judge_robustness.log",
        message:
            "Testing the claims at every setting"
        script:
            "../scripts/judge_robustness.py"
