ROBUSTNESS_FILES = []

for name, sweep in study.config.sweeps.items():

    rule:
        name:
            f"collect_sweep_{Path(name).name}"
        input:
            fits=fits_of(name),
        output:
            [RESULTS / name / file for file in SCORE_FILES],
        params:
            marker=OURS,
            experiment=sweep,
            commit=study.commit,
        log:
            STORE / f"logs/collect_sweep/{Path(name).name}.log",
        message:
            f"Collecting the scores of {name}"
        script:
            "../scripts/collect_sweep.py"


if study.config.robustness:
    ROBUSTNESS_FILES = ["claims.csv", "verdicts.csv", "settings.csv", "ranges.csv", "figure.png", "figure.pdf"]

    rule judge_robustness:
        input:
            scores=[RESULTS / name / file for name in study.config.sweeps for file in SCORE_FILES],
        output:
            captioned(RESULTS / "robustness", ROBUSTNESS_FILES, category="Robustness", caption="robustness"),
        params:
            marker=OURS,
            ranges=study.config.robustness["ranges"],
            settings=study.config.robustness["settings"],
            ranges_used=study.config.robustness["ranges_used"],
        log:
            STORE / "logs/judge_robustness.log",
        message:
            "Testing the claims at every setting"
        script:
            "../scripts/judge_robustness.py"
