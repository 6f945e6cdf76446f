# A numeric outcome through the whole pipeline: snakemake --cores 2 --configfile examples/stays.yaml
results_dir: results/examples

methods:
  ridge_alone: {estimator: sklearn.linear_model.RidgeCV, rows: target, label: "ridge, target only"}
  ridge_pooled: {estimator: sklearn.linear_model.RidgeCV, rows: pooled, label: "ridge, pooled"}

only: [stays]

experiments:
  stays:
    kind: table
    description: How many labels does a clinic need to predict a length of stay?
    replicates: 10
    methods: [adaptive, ridge_alone, ridge_pooled]
    settings: {path: examples/stays.csv, task: clinic, label: stay, outcome: number, item: patient, target: abbey}
    figure: {x: target_rows, x_label: labelled patients of abbey}
    domains:
      n10: {target_rows: 10}
      n20: {target_rows: 20}
      n40: {target_rows: 40}
