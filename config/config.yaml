# The paper: Kaski and Peltonen, "Learning from Relevant Tasks Only" (2007). README.md here lists every key.
# The paper gives no sizes. Those below were chosen to match its figures, and robustness.yaml shows how often its
# claims hold at other sizes.
seed: 2007
results_dir: results
corpora: {source: auto}

presets:
  # Maximum likelihood by conjugate gradient, until no entry of the gradient exceeds `tol`.
  # `max_iter` is only a safety net.
  paper: {alpha: 0, solver: cg, n_init: 2, max_iter: 5000, tol: 0.1}

methods:
  rsm:
    {estimator: reltask.RelevantSubtaskClassifier, label: RSM, preset: paper, panel: &paper Maximum likelihood}
  tcm:
    {estimator: reltask.TaskClusteringClassifier, label: TCM, preset: paper, panel: *paper}
  single_task:
    {estimator: reltask.SingleTaskClassifier, label: single-task, preset: paper, panel: *paper}
  all_together:
    {estimator: reltask.AllTogetherClassifier, label: all together, preset: paper, panel: *paper}
  tcm_plain:  # footnote 1: one regression per cluster
    estimator: reltask.TaskClusteringClassifier
    label: plain clustering
    preset: paper
    params: {n_components: 1}
    panel: *paper

  rsm_map:
    {estimator: reltask.RelevantSubtaskClassifier, label: "RSM, prior", panel: &prior With a prior}
  tcm_map:
    {estimator: reltask.TaskClusteringClassifier, label: "TCM, prior", panel: *prior}
  single_task_map:
    {estimator: reltask.SingleTaskClassifier, label: "single-task, prior", panel: *prior}
  all_together_map:
    {estimator: reltask.AllTogetherClassifier, label: "all together, prior", panel: *prior}
  tcm_plain_map:
    estimator: reltask.TaskClusteringClassifier
    label: plain clustering, prior
    params: {n_components: 1}
    panel: *prior

  # Not the paper's, and so in none of the experiments below. beyond.yaml adds them, and your overlay can.
  adaptive: {estimator: reltask.AdaptiveTransferClassifier, panel: *prior}
  hierarchical: {estimator: reltask.HierarchicalClassifier, panel: *prior}

experiments:
  exp1:
    kind: synthetic
    description: "Experiment 1: when task clustering fails"
    replicates: 40
    methods: &methods
      [rsm, tcm, single_task, all_together, tcm_plain,
       rsm_map, tcm_map, single_task_map, all_together_map, tcm_plain_map]
    settings: &sizes
      features: 4
      tasks: 10
      clusters: 3
      target_rows: 40
      source_rows: 120
      test_rows: 2000
      weight_norm: 12
      relevance: 0.4
      input_noise: 0.1
    figure: {x_label: &spread "domain: from task clusters to individual tasks", y_limits: [-0.9, 0], schematic: true}
    domains: &spreads
      d01: {spread: 0.0}
      d02: {spread: 0.111}
      d03: {spread: 0.222}
      d04: {spread: 0.333}
      d05: {spread: 0.444}
      d06: {spread: 0.556}
      d07: {spread: 0.667}
      d08: {spread: 0.778}
      d09: {spread: 0.889}
      d10: {spread: 1.0}

  exp2:
    kind: synthetic
    description: "Experiment 2: when relevant subtask modelling fails"
    replicates: 40
    methods: *methods
    settings: *sizes
    figure: {x_label: &drift "domain: from a common subtask to none", y_limits: [-1.4, 0], schematic: true}
    domains: &drifts
      d01: {drift: 0.0}
      d02: {drift: 0.111}
      d03: {drift: 0.222}
      d04: {drift: 0.333}
      d05: {drift: 0.444}
      d06: {drift: 0.556}
      d07: {drift: 0.667}
      d08: {drift: 0.778}
      d09: {drift: 0.889}
      d10: {drift: 1.0}

  exp1_ample:
    kind: synthetic
    description: Experiment 1 with a target as large as a source (footnote 4)
    replicates: 40
    methods: *methods
    settings: {<<: *sizes, target_rows: 120}
    figure: {x_label: *spread, y_limits: [-0.45, 0]}
    domains: *spreads

  exp2_ample:
    kind: synthetic
    description: Experiment 2 with a target as large as a source
    replicates: 40
    methods: *methods
    settings: {<<: *sizes, target_rows: 120}
    figure: {x_label: *drift, y_limits: [-0.45, 0]}
    domains: *drifts

  exp3:
    kind: reuters
    description: "Experiment 3: predicting document relevance on Reuters-21578"
    replicates: 10
    methods: *methods
    method_params: {tcm: &six {n_clusters: 6}, tcm_map: *six, tcm_plain: *six, tcm_plain_map: *six}
    settings: {topic: acq, tasks: 10, target_rows: 20, source_rows: 400, dimensions: 5}
    figure: {x: relevance, x_label: average probability of relevance, y_limits: [-0.7, 0]}
    domains:
      d01: {relevance: 0.50}
      d02: {relevance: 0.55}
      d03: {relevance: 0.60}
      d04: {relevance: 0.65}
      d05: {relevance: 0.70}
      d06: {relevance: 0.75}
      d07: {relevance: 0.80}
      d08: {relevance: 0.85}
      d09: {relevance: 0.90}
      d10: {relevance: 0.95}
