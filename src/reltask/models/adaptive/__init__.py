"""The adaptive classifier and regressor, and the hierarchical classifier. docs/adaptive.md describes them.

A fit takes three steps, and each gives a value that never changes:

    rows             -> FeatureSpace    `features`: slopes for a few numbers, and scores for the rest
    FeatureSpace     -> a pool          `pool`: the experts that tasks share
    a pool, one task -> TaskFit         `candidates` and `blending`: what that task predicts with

`all_tasks` holds the first two, and takes the third step for any task. `estimator` is scikit-learn's protocol
around it. All that depends on the kind of label is in `likelihood`.
"""
