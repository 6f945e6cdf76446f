# Four public tables, which docs/accuracy.md credits. They are not shipped: put them in a folder called `data`.
#   snakemake --cores 2 --configfile examples/clinics.yaml examples/public_tables.yaml
# The first file defines the two baselines.
only: [public_tables]

experiments:
  public_tables:
    kind: table
    description: Four public tables, with few target rows
    replicates: 30
    methods: [adaptive, hierarchical, target_only, pooled]
    settings: {target_rows: 20, sources: 40, source_rows: 200}
    domains:
      landmine: {path: data/landmine.csv.gz}
      heart: {path: data/heart.csv, missing: ["chol=0"]}
      computer_buy: {path: data/computer_buy.csv, target_rows: 8}
      crowd_treat: {path: data/crowd_treat.csv.gz, target: expert, item: item}
