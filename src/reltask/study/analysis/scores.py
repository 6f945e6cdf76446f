"""Gathers what the fitting jobs recorded into replicates.csv, with provenance.json beside it."""

import json
import platform
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from reltask.study.config.experiment import Experiment
from reltask.study.config.grids import spelled
from reltask.study.config.layout import varied
from reltask.study.fitting.machine import described
from reltask.study.fitting.metrics import METRICS, TUNED, UNDECIDED
from reltask.study.usage.facts import Usage, for_provenance
from reltask.support.csv_files import write_csv
from reltask.support.files import write_text

KEYS = ["domain", "replicate", "method"]


def collect_scores(
    experiment: Experiment, usage: Usage, commit: str | None, fits: Sequence[str | Path], folder: Path
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Returns every score that was recorded, and the provenance."""
    parts = [json.loads(Path(path).read_bytes()) for path in fits]
    place = {domain: number for number, domain in enumerate(experiment["domains"])}
    records = [record for part in parts for record in part["records"]]
    records.sort(key=lambda record: (place[record["domain"]], record["replicate"]))
    scores = pd.DataFrame(
        {"domain": record["domain"], "replicate": record["replicate"], "method": method}
        | ({"target": record["target"]} if record["target"] is not None else {})
        | {name: _cell(value) if name.startswith(TUNED) else value for name, value in values.items()}
        for record in records
        for method, values in sorted(record["scores"].items())
    )
    write_csv(with_settings(replicate_table(scores, experiment), experiment), folder / "replicates.csv")
    used = for_provenance(usage)
    provenance = {
        "experiment": experiment["name"],
        "config": experiment,
        "reltask": version("reltask"),
        "commit": commit,
        "snakemake": version("snakemake"),
        "python": platform.python_version(),
        **described(machine for part in parts for machine in part["machines"]),
        "packages": used["packages"],
        "sources": used["sources"],
        "corpora": {name: digest for part in parts for name, digest in part["corpora"].items()},
        "files": used["files"] | {name: digest for part in parts for name, digest in part["files"].items()},
        "notes": list(
            dict.fromkeys([*(note for record in records for note in record["notes"]), *_copies(records)])
        ),
    }
    write_provenance(provenance, folder)
    return scores, provenance


def write_provenance(provenance: dict[str, Any], folder: Path) -> None:
    write_text(folder / "provenance.json", json.dumps(provenance, indent=2, ensure_ascii=False) + "\n")


def replicate_table(scores: pd.DataFrame, experiment: Experiment) -> pd.DataFrame:
    """A metric that is only there for diagnosis is left out if no method has it."""
    metrics = [
        name for name, metric in METRICS[experiment["scoring"]].items() if metric.tested or name in scores
    ]
    flags = [flag for flag in ("converged", "fallback", UNDECIDED, "target") if flag in scores]
    tuned = sorted(name for name in scores.columns if name.startswith(TUNED))
    return scores.reindex(columns=[*KEYS, *metrics, *flags, *tuned])


def with_settings(table: pd.DataFrame, experiment: Experiment) -> pd.DataFrame:
    """Appends a column for each grid key, and each other setting or parameter that varies."""
    values = varied(experiment["domains"])
    cells = [
        {key: spelled(value) if isinstance(value, list | dict) else value for key, value in own.items()}
        for own in values.values()
    ]
    columns = pd.DataFrame(cells, index=list(values), dtype=object)
    return table.join(columns, on="domain", suffixes=("", "_setting"))


def _copies(records: list[dict[str, Any]]) -> list[str]:
    """A note on each domain whose replicates are all one problem."""
    problems = defaultdict(list)
    for record in records:
        problems[record["domain"]].append(record["problem"])
    copied = [domain for domain, digests in problems.items() if len(digests) > len(set(digests)) == 1]
    if not copied:
        return []
    return [
        f"All replicates of {', '.join(copied)} are the same problem, since the generator does not draw "
        "from its `rng`. Their intervals and p-values say nothing about other data."
    ]


def _cell(value: Any) -> Any:
    """A chosen None must not look like a method that has no such parameter."""
    return spelled(value) if value is None or isinstance(value, list | dict) else value
