# A table through the whole pipeline: snakemake --cores 2 --configfile examples/clinics.yaml
results_dir: results/examples

methods:
  # With one task, the hierarchy is a Bayesian logistic regression: the two baselines of `reltask fit`.
  target_only: {estimator: reltask.HierarchicalClassifier, rows: target, label: target only, panel: With a prior}
  pooled: {estimator: reltask.HierarchicalClassifier, rows: pooled, panel: With a prior}

only: [clinics]

experiments:
  clinics:
    kind: table
    description: How many labels does the harbour clinic need?
    replicates: 20
    methods: [adaptive, hierarchical, target_only, pooled]
    settings: {path: examples/clinics.csv, task: clinic, label: readmitted, item: patient, target: harbour}
    figure: {x: target_rows, x_label: labelled patients of harbour}
    domains:
      n5: {target_rows: 5}
      n10: {target_rows: 10}
      n20: {target_rows: 20}
