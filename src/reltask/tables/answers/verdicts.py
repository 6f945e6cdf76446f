"""From the estimate of a gain to a verdict. Each end of its 90% interval is a one-sided 95% bound."""

from reltask.tables.answers.borrowing import Estimate

HELPED, HURT, NO_DIFFERENCE = "helped", "hurt", "no real difference"
TOO_FEW, NOT_TESTED = "too few rows to tell", "not tested"
MARGIN = 0.03  # of mean log-likelihood: what the paper's claims also count as equal


def verdict_on(gain: Estimate, has_signal: bool) -> str:
    """With no signal, a gain only shows that the target has too few rows to count its own classes."""
    if gain.low > 0 and has_signal:
        return HELPED
    if gain.high < 0:
        return HURT
    return NO_DIFFERENCE if gain.low >= -MARGIN and gain.high <= MARGIN else TOO_FEW
