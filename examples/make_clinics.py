"""Writes clinics.csv: invented patients of nine clinics, and whether each was readmitted.

Harbour is new, with 60 labelled patients and 10 still to predict. Three clinics readmit by the same rule as
it does, two do so for half of their patients, and three follow another rule.

It also writes new_clinic.csv, for `reltask adapt`: a tenth clinic that follows harbour's rule.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

# Clinic: patients, and the share of them that follow harbour's rule.
CLINICS = {
    "harbour": (70, 1.0),
    "abbey": (150, 1.0),
    "bridge": (150, 1.0),
    "castle": (150, 1.0),
    "dunes": (150, 0.5),
    "elms": (150, 0.5),
    "ferry": (150, 0.0),
    "grove": (150, 0.0),
    "heath": (150, 0.0),
}
NEW_CLINIC = {"island": (40, 1.0)}
UNLABELLED = 10
NUMBERS = ["age", "pressure", "glucose", "bmi", "medicines", "visits", "days", "distance"]
WARDS = ["cardiac", "chest", "general", "kidney", "liver", "stroke", "surgery", "trauma"]
# Weights of the numbers, of smoking, of living alone, and of each ward.
HARBOUR_RULE = np.array([1.8, 1.2, 1.5, 1.0, 1.2, 1.5, 0.0, -1.0, 1.5, 0.0, 1, 1, 0, 1, -1, 1, -1, -1])
OTHER_RULE = np.array([-1.2, 0.0, -1.0, 1.0, 0.0, -1.5, 1.8, 1.5, 0.0, 1.5, 0, -1, 1, 0, 1, -1, 0, 1])


def make_table(
    clinics: dict[str, tuple[int, float]] = CLINICS, seed: int = 4, first_patient: int = 1
) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    sizes, shares = zip(*clinics.values(), strict=True)
    n = sum(sizes)
    table = pd.DataFrame(
        {
            "patient": [f"P{number:04}" for number in range(first_patient, first_patient + n)],
            "clinic": np.repeat(list(clinics), sizes),
            "age": rng.normal(62, 12, n).round().astype(int),
            "pressure": rng.normal(135, 18, n).round(1),
            "glucose": rng.normal(6, 1, n).round(1),
            "bmi": rng.normal(27, 4, n).round(1),
            "medicines": rng.poisson(4, n),
            "visits": rng.poisson(2, n),
            "days": 1 + rng.poisson(4, n),
            "distance": rng.gamma(4, 3, n).round(1),
            "smoker": rng.choice(["never", "former", "current"], n, p=[0.5, 0.25, 0.25]),
            "lives_alone": rng.choice(["no", "yes"], n, p=[0.65, 0.35]),
            "ward": rng.choice(WARDS, n),
        }
    )
    flags = [table["smoker"] == "current", table["lives_alone"] == "yes"]
    X = np.column_stack([table[NUMBERS], *flags, *(table["ward"] == ward for ward in WARDS)])
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    logits = np.where(rng.random(n) < np.repeat(shares, sizes), X @ HARBOUR_RULE, X @ OTHER_RULE)
    table["readmitted"] = np.where(logits > rng.logistic(size=n), "yes", "no")
    table.loc[sizes[0] - UNLABELLED : sizes[0] - 1, "readmitted"] = ""
    table.loc[rng.random(n) < 0.04, "pressure"] = np.nan
    return table


def make_new_clinic() -> pd.DataFrame:
    return make_table(NEW_CLINIC, seed=5, first_patient=2001)


if __name__ == "__main__":
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("clinics.csv")
    make_table().to_csv(path, index=False, lineterminator="\n")
    make_new_clinic().to_csv(path.with_name("new_clinic.csv"), index=False, lineterminator="\n")
