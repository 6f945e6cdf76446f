"""Writes stays.csv: the invented patients of clinics.csv, and how many days each stayed.

Stays are skewed, as real ones are. Clinics that readmit by harbour's rule also keep patients as it does.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

SHARES = {"harbour": 1, "abbey": 1, "bridge": 1, "castle": 1, "dunes": 0.5, "elms": 0.5}  # by harbour's rule
LABELLED = 40  # of harbour's patients


def make_table() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = pd.read_csv(Path(__file__).with_name("clinics.csv")).drop(columns=["days", "readmitted"])
    numbers = table[["age", "glucose", "medicines", "distance"]]
    age, glucose, medicines, distance = ((numbers - numbers.mean()) / numbers.std()).to_numpy().T
    as_harbour = 0.35 * age + 0.25 * glucose + 0.2 * medicines + 0.4 * (table["ward"] == "stroke")
    otherwise = 0.35 * distance - 0.2 * age + 0.4 * (table["lives_alone"] == "yes")
    is_as_harbour = rng.random(len(table)) < table["clinic"].map(SHARES).fillna(0)
    log_days = 1.7 + np.where(is_as_harbour, as_harbour, otherwise) + rng.normal(0, 0.25, len(table))
    table["stay"] = pd.array(np.ceil(np.exp(log_days)), dtype="Int64")
    table.loc[table.index[table["clinic"] == "harbour"][LABELLED:], "stay"] = pd.NA
    return table


if __name__ == "__main__":
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("stays.csv")
    make_table().to_csv(path, index=False, lineterminator="\n")
