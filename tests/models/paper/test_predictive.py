import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_expit, logsumexp

from reltask.models.paper.predictive import Predictive, Scaling


@given(st.integers(0, 1000), st.sampled_from([0.1, 10.0, 1e4]))
def test_log_probabilities_match_scipy_far_into_the_tails(seed, scale):
    rng = np.random.default_rng(seed)
    X, weights, shares = (
        rng.standard_normal((9, 2)),
        scale * rng.standard_normal((3, 3)),
        np.array([0.3, 0, 0.7]),
    )
    scaling = Scaling.of(X)
    logits = (weights @ scaling.design(X)).T
    expected = np.column_stack([logsumexp(log_expit(sign * logits), b=shares, axis=1) for sign in (-1, 1)])
    np.testing.assert_allclose(Predictive(scaling, shares, weights).log_proba(X), expected, atol=1e-12)
