"""How the gain over the target alone changes with its number of labels.

    gain at m labels = the stand-ins' there + sqrt(fewer / more) (the target's at its own n - theirs at n)

The root is how far two estimates correlate if one has m labels and the other n of the same.
"""

import numpy as np
import pandas as pd

from reltask.tables.answers.borrowing import Mean, Others
from reltask.tables.answers.evidence import GAIN_LEVEL, Evidence
from reltask.tables.answers.held_out import TARGET_ONLY, HeldOut

_COLUMNS = ["labels", "gain", "gain_low", "gain_high"]
_LEAST_STAND_INS = 2  # for a size, unless there is only one


def outlook_table(evidence: Evidence, n_labels: int) -> pd.DataFrame:
    """It has the target's own number of labels, and the others that stand-ins were large enough for."""
    if not evidence.held_out:
        return pd.DataFrame(columns=_COLUMNS)
    gain = evidence.gain(TARGET_ONLY)
    rows = [(n_labels, *gain)]
    tried = evidence.stand_ins.tried
    for size in {size for stand_in in tried for size in stand_in.at_other_sizes}:
        large = [stand_in for stand_in in tried if size in stand_in.at_other_sizes]
        if len(large) < min(_LEAST_STAND_INS, len(tried)):
            continue
        of_large = Others([_gain(stand_in.held_out) for stand_in in large])
        there = evidence.gain_prior(Others([_gain(stand_in.at_other_sizes[size]) for stand_in in large]))
        departure = gain.value - evidence.gain_prior(of_large).mean
        correlation = np.sqrt(min(size, n_labels) / max(size, n_labels))
        value, low, high = np.add(there.estimate(GAIN_LEVEL), correlation * departure)
        rows.append((size, value, low, high))
    return pd.DataFrame(sorted(rows), columns=_COLUMNS)


def _gain(held_out: HeldOut) -> Mean:
    return held_out.mean(held_out.gain(TARGET_ONLY))
