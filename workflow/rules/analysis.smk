PAPER_FIGURES = paper_figures(EXPERIMENTS)
PAPER_FILES = expand("{figure}.{format}", figure=PAPER_FIGURES, format=["png", "pdf"])


# One rule per experiment, since its kind and figure settings decide which files it has.
for name, experiment in EXPERIMENTS.items():

    rule:
        name:
            f"analyse_{name}"
        input:
            fits=fits_of(name),
        output:
            captioned(RESULTS / name, result_files(experiment), category=name),
        params:
            marker=OURS,
            experiment=experiment,
            commit=study.commit,
        log:
            STORE / f"logs/analyse/{name}.log",
        message:
            f"Making the tables and figures of {name}"
        script:
            "../scripts/analyse_experiment.py"


if PAPER_FIGURES:

    rule draw_paper:
        input:
            [
                RESULTS / name / file
                for names in PAPER_FIGURES.values()
                for name in names
                for file in ("summary.csv", "provenance.json")
            ],
        output:
            captioned(RESULTS / "paper", PAPER_FILES, category="The paper", caption="paper"),
        params:
            marker=OURS,
            figures=list(PAPER_FIGURES),
        log:
            STORE / "logs/draw_paper.log",
        message:
            "Drawing the paper's figures"
        script:
            "../scripts/draw_paper.py"


rule judge_claims:
    input:
        scores=[RESULTS / name / "replicates.csv" for name in EXPERIMENTS],
    output:
        captioned(RESULTS, ["claims.csv", "comparisons.csv"], category="Claims"),
    params:
        marker=OURS,
        experiments=list(EXPERIMENTS),
    log:
        STORE / "logs/judge_claims.log",
    message:
        "Testing the claims"
    script:
        "../scripts/judge_claims.py"


rule write_report:
    input:
        tables=TABLES,
        claims=[RESULTS / "claims.csv", RESULTS / "comparisons.csv"],
        paper=[RESULTS / "paper" / file for file in PAPER_FILES],
        robustness=[RESULTS / "robustness" / file for file in ROBUSTNESS_FILES],
    output:
        page=RESULTS / "report.html",
    params:
        marker=OURS,
        experiments=list(EXPERIMENTS),
        figures=list(PAPER_FIGURES),
    log:
        STORE / "logs/write_report.log",
    message:
        "Writing {output}"
    script:
        "../scripts/write_report.py"
