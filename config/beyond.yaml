# Beyond the paper, as an overlay on config.yaml: snakemake --cores 2 --configfile config/beyond.yaml
methods:
  chunker_only: {estimator: reltask.sequences.LinearChainCRF, label: Chunker without POS, panel: Labellers}
  cascade_weak:
    estimator: reltask.sequences.Cascade
    label: Weak cascade
    panel: Labellers
    params: {window: 0, folds: 0, edge_factors: false}
  cascade: {estimator: reltask.sequences.Cascade, label: Strong cascade, panel: Labellers}
  cascade_margin:
    estimator: reltask.sequences.Cascade
    label: Strong cascade, Hamming loss
    panel: Labellers
    params: {loss: hamming, alpha: 3, helper_alpha: 0.15, tol: 1.0e-4}
  factorial: {estimator: reltask.sequences.FactorialCRF, label: Factorial CRF, panel: Labellers}
  joint_unsmoothed:
    estimator: reltask.sequences.JointLabeller
    label: Joint, no smoothness penalty
    panel: Labellers
    params: {smoothness: 0}
  joint: {estimator: reltask.sequences.JointLabeller, label: Joint, panel: Labellers}

experiments:
  exp1: &with_ours
    methods:
      [rsm, tcm, single_task, all_together, tcm_plain,
       rsm_map, tcm_map, single_task_map, all_together_map, tcm_plain_map, hierarchical, adaptive]
  exp2: *with_ours
  exp1_ample: *with_ours
  exp2_ample: *with_ours
  exp3: *with_ours

  transfer:
    kind: synthetic
    description: One classifier for every world
    replicates: 40
    methods: [rsm_map, tcm_map, single_task_map, all_together_map, hierarchical, adaptive]
    reference: adaptive
    figure: {y_limits: [-1.1, 0]}
    settings:
      features: 5
      tasks: 10
      clusters: 3
      target_rows: 10
      source_rows: 100
      test_rows: 2000
      weight_norm: 8
      relevance: 0.5
      input_noise: 0.1
    domains:
      # The continua's ends. Experiments 1 and 2 start from the same world.
      both_left: {spread: 0.0}
      exp1_right: {spread: 1.0}
      exp2_right: {drift: 1.0}
      # Flatter and steeper concepts.
      exp1_right_norm_2: {spread: 1.0, weight_norm: 2}
      exp1_right_norm_20: {spread: 1.0, weight_norm: 20}
      exp2_right_norm_3: {drift: 1.0, weight_norm: 3}
      # Relevance falling to zero.
      relevance_25: {spread: 1.0, relevance: 0.25}
      relevance_10: {spread: 1.0, relevance: 0.1}
      nothing_relevant: {spread: 1.0, relevance: 0.0}
      nothing_relevant_norm_2: {spread: 1.0, relevance: 0.0, weight_norm: 2}
      # Targets from 2 to 200 rows.
      target_002: {spread: 1.0, target_rows: 2}
      target_002_clusters: {drift: 1.0, target_rows: 2}
      target_005: {spread: 1.0, target_rows: 5, weight_norm: 4}
      target_050_clusters: {drift: 1.0, target_rows: 50, weight_norm: 4}
      target_200: {spread: 1.0, target_rows: 200}
      target_200_nothing_relevant: {spread: 1.0, relevance: 0.0, target_rows: 200}
      # Sources with inverted labels.
      flipped_third: {spread: 1.0, flipped: 0.33}
      flipped_all: {relevance: 1.0, flipped: 1.0, weight_norm: 4}
      # Sources near the target, but not equal to it.
      near_partly: {spread: 1.0, deviation: 0.25}
      near_wholly: {relevance: 1.0, deviation: 0.35, weight_norm: 3}
      shifted_inputs: {spread: 1.0, input_shift: 2.0, weight_norm: 5}
      rare_positives: {spread: 1.0, positive_rate: 0.07, target_rows: 20, weight_norm: 5}
      features_50: {spread: 1.0, features: 50}
      sources_100: {spread: 1.0, drift: 1.0, tasks: 101, weight_norm: 5}
      # What real tables bring. The paper's methods take four classes as each against the rest.
      four_classes: {spread: 1.0, classes: 4, target_rows: 20, source_rows: 150, weight_norm: 5}
      sparse_width:
        {features: 400, density: 0.04, drift: 1.0, relevance: 1.0, target_rows: 30, source_rows: 300}
      curved: {curvature: 0.8, drift: 1.0, relevance: 1.0, target_rows: 20, source_rows: 200, weight_norm: 4}
      spoiled_sources: {spread: 1.0, spoiled: 0.45}
      one_relevant: {drift: 1.0, relevance: 1.0, clusters: 2, kindred: 1, weight_norm: 5}

  exp4:
    kind: sequences
    description: Joint against pipelined tagging and chunking on CoNLL-2000
    methods: [joint, joint_unsmoothed, factorial, cascade_margin, cascade, cascade_weak, chunker_only]
    reference: joint
    domains:
      n223: {sentences: 223}
      n447: {sentences: 447}
