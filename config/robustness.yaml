# How often the paper's claims hold: snakemake --cores 2 --configfile config/robustness.yaml
# Each range holds both the value in config.yaml and the kind's own default. Results are in results/robustness/.
robustness:
  settings: 48
  ranges:
    features: {low: 2, high: 8, log: true}
    weight_norm: {low: 4, high: 16, log: true}
    target_rows: {low: 10, high: 50, log: true}
    source_rows: {low: 60, high: 250, log: true}
    relevance: {low: 0.25, high: 0.75}
    input_noise: {low: 0.02, high: 0.25}
    tol: {low: 0.01, high: 1.0, log: true}
    reuters_target_rows: {low: 10, high: 50, log: true}
    reuters_source_rows: {low: 100, high: 400, log: true}
    reuters_words: {low: 200, high: 500, log: true}
    reuters_dimensions: {low: 3, high: 8}

  # Only the methods that a claim needs. Claims on single domains get the most replicates.
  experiments:
    exp1:
      replicates: 24
      grid: &synthetic
        features: features
        weight_norm: weight_norm
        target_rows: target_rows
        source_rows: source_rows
        relevance: relevance
        input_noise: input_noise
        paper.tol: tol
      methods:
        [rsm, tcm, single_task, all_together, tcm_plain,
         rsm_map, tcm_map, single_task_map, all_together_map, tcm_plain_map]
    exp2:
      replicates: 36
      grid: *synthetic
      methods: &four [rsm, tcm, single_task, all_together, rsm_map, tcm_map, single_task_map, all_together_map]
    exp1_ample:
      replicates: 24
      grid: &ample {<<: *synthetic, target_rows: source_rows}
      methods: [tcm, tcm_map]
    exp2_ample:
      replicates: 24
      grid: *ample
      methods: [rsm, rsm_map]
    exp3:
      replicates: 10
      grid:
        target_rows: reuters_target_rows
        source_rows: reuters_source_rows
        words: reuters_words
        dimensions: reuters_dimensions
        paper.tol: tol
      methods: *four
