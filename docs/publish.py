"""Makes a finished run the published reference: python docs/publish.py RESULTS

Only what config/config.yaml and config/robustness.yaml ask for is taken, and a run with other settings is
refused. A part stays as it is if the results lack it.
"""

import json
import sys
from pathlib import Path

from reltask.study.comparison import PUBLISHED
from reltask.study.comparison.causes import config_differences
from reltask.study.comparison.folder import VERDICT_COLUMNS
from reltask.study.config.experiment import ROBUSTNESS, SETTING
from reltask.study.config.load import load_config
from reltask.study.fitting.metrics import BOUND
from reltask.study.upgrade import read_provenance
from reltask.support.csv_files import read_csv, write_csv
from reltask.support.files import write_text

CONFIG = Path(__file__).parents[1] / "config"
# The commit and the source's digests are left out, since any edit would outdate them.
PROVENANCE = ("reltask", "snakemake", "python", "processor", "system", "blas", "packages", "corpora")
DECIMALS = 12  # the last digits of the bound and of Brier's score come from libm


def check(results, experiments):
    for name, expected in experiments.items():
        found = read_provenance(results / name)["config"]
        lacking = [own for key in ("domains", "methods") for own in expected[key] if own not in found[key]]
        if problems := config_differences(found, expected) + [f"{own} is missing" for own in lacking]:
            sys.exit(f"{results / name} is not the default run: {problems[0]}.")


def write_provenance(results, experiment):
    provenance = read_provenance(results / experiment["name"])
    kept = {key: provenance[key] for key in PROVENANCE} | {"config": experiment}
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in kept.items()]
    write_text(PUBLISHED / experiment["name"] / "provenance.json", "{\n" + ",\n".join(lines) + "\n}\n")


def publish_default_run(results, experiments):
    for name, experiment in experiments.items():
        summary = read_csv(results / name / "summary.csv", ["domain", "method", "metric"])
        summary = summary[summary["domain"].isin(experiment["domains"])]
        summary = summary[summary["method"].isin([*experiment["methods"], BOUND])]
        write_csv(
            summary[["domain", "method", "metric", "mean"]].round(DECIMALS), PUBLISHED / name / "summary.csv"
        )
        write_provenance(results, experiment)
    claims = read_csv(results / "claims.csv", VERDICT_COLUMNS)
    claims = claims[claims["experiment"].isin(experiments)]
    write_csv(claims[["claim", "experiment", *VERDICT_COLUMNS]], PUBLISHED / "claims.csv")


def publish_sweep(results, sweeps):
    for sweep in sweeps.values():
        # Of its hundreds of domains, the last is enough to tell another sweep by.
        write_provenance(results, sweep | {"domains": dict(list(sweep["domains"].items())[-1:])})
    shares = read_csv(results / ROBUSTNESS / "claims.csv", ["decided_by", "decided_by_with_prior"])
    write_csv(shares.round(DECIMALS), PUBLISHED / ROBUSTNESS / "claims.csv")
    verdicts = read_csv(results / ROBUSTNESS / "verdicts.csv", VERDICT_COLUMNS)
    write_csv(verdicts[[SETTING, "claim", *VERDICT_COLUMNS]], PUBLISHED / ROBUSTNESS / "verdicts.csv")
    write_csv(read_csv(results / ROBUSTNESS / "settings.csv", []), PUBLISHED / ROBUSTNESS / "settings.csv")


def publish(results):
    config = load_config([CONFIG / "config.yaml", CONFIG / "robustness.yaml"])
    parts = []
    for write, experiments, claims in [
        (publish_default_run, config.experiments, "claims.csv"),
        (publish_sweep, config.sweeps, f"{ROBUSTNESS}/claims.csv"),
    ]:
        if missing := [name for name in [*experiments, claims] if not (results / name).exists()]:
            print(f"Left a part of the reference as it is, since the results lack {missing[0]}")
        else:
            check(results, experiments)
            parts.append((write, experiments))
    for write, experiments in parts:
        write(results, experiments)


if __name__ == "__main__":
    publish(Path(sys.argv[1]))
