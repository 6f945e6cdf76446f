# Made only when asked for: snakemake --cores 1 results/exp1/problems/d10.csv.gz
for name, experiment in EXPERIMENTS.items():

    rule:
        name:
            f"export_{name}"
        input:
            lambda wildcards, name=name: export_inputs(RESULTS, *exported(name, wildcards)),
        output:
            [RESULTS / name / "problems" / f"{{domain}}{suffix}" for suffix in export_suffixes(experiment)],
        wildcard_constraints:
            domain="[^/]+",
        params:
            marker=OURS,
            experiment=lambda wildcards, name=name: export_params(*exported(name, wildcards))["experiment"],
        log:
            STORE / f"logs/export/{name}/{{domain}}.log",
        message:
            "Writing {output[0]}"
        script:
            "../scripts/export_problems.py"
