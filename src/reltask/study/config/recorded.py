"""`rerun: FOLDER`: the experiments as a results folder records them, in place of the config's own."""

import json
from pathlib import Path

from reltask.study.config.domains import natural_order
from reltask.study.config.experiment import ROBUSTNESS, SETTING, Experiment, Robustness
from reltask.study.problems.kinds import settings_model, settings_of
from reltask.study.upgrade import read_provenance
from reltask.support.csv_rows import read_rows
from reltask.support.errors import UserError


def recorded_experiments(folder: Path) -> dict[str, Experiment]:
    """Those in the folders directly below `folder`, by their folder's name."""
    names = natural_order(path.parent.name for path in folder.glob("*/provenance.json"))
    return {name: _experiment(folder / name) for name in names}


def recorded_robustness(results: Path, swept: list[str]) -> Robustness:
    """Of the experiments `swept`."""
    ranges, settings = (read_rows(results / ROBUSTNESS / f"{name}.csv") for name in ("ranges", "settings"))
    return Robustness(
        ranges={
            row["name"]: {
                "low": json.loads(row["low"]),
                "high": json.loads(row["high"]),
                "log": row["log"] == "True",
            }
            for row in ranges
        },
        settings=[
            {name: json.loads(value) for name, value in row.items() if name != SETTING} for row in settings
        ],
        ranges_used={
            name: [row["name"] for row in ranges if name in row["experiments"].split()] for name in swept
        },
    )


def _experiment(folder: Path) -> Experiment:
    experiment = read_provenance(folder)["config"]
    if missing := sorted(Experiment.__required_keys__ - experiment.keys()):
        raise UserError(f"{folder / 'provenance.json'} is damaged: its config lacks {', '.join(missing)}.")
    # The name seeds the problems, and says where the results go.
    if experiment["name"] not in (folder.name, f"{ROBUSTNESS}/{folder.name}"):
        raise UserError(f"{folder} holds the experiment {experiment['name']!r}. Give the folder that name.")
    for domain in experiment["domains"].values():
        domain["settings"] = settings_of(experiment, domain).model_dump(mode="json")
        experiment["scoring"] = settings_model(experiment["kind"]).scoring_of(domain["settings"])
    return experiment
