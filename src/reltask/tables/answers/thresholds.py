"""What does each threshold on the probability catch, and what does it cost?"""

import numpy as np
import pandas as pd

from reltask.tables.answers.validation import Validation

_THRESHOLDS = np.append([0.001, 0.002, 0.005], np.arange(1, 100) / 100)


def threshold_table(validation: Validation | None, method: str) -> pd.DataFrame:
    """From the held-out rows. It is empty with more than two classes, or with no positive row."""
    columns = ["threshold", "recall", "precision", "flagged"]
    if validation is None or validation.log_proba[method].shape[1] > 2 or not validation.labels.any():
        return pd.DataFrame(columns=columns)
    is_flagged = np.exp(validation.log_proba[method][:, 1]) >= _THRESHOLDS[:, None]
    flagged, caught = is_flagged.sum(axis=1), is_flagged[:, validation.labels == 1].sum(axis=1)
    precision = caught / np.where(flagged > 0, flagged, np.nan)
    values = (_THRESHOLDS, caught / validation.labels.sum(), precision, flagged)
    return pd.DataFrame(dict(zip(columns, values, strict=True)))
