"""What earlier configs left in the results folder, and this one does not make."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from reltask.study.config.experiment import ROBUSTNESS
from reltask.study.config.load import Config
from reltask.study.jobs.exports import export_files, export_inputs, export_params
from reltask.study.jobs.files import STORE
from reltask.study.jobs.keys import JobFiles
from reltask.support.files import read_json, write_text
from reltask.support.outputs import LEDGER, written_files

RETIRED = "_retired"  # under results_dir
_ORIGINS = "origins.json"  # in the store: the file that defined each experiment


def renamed_experiments(results: Path, config: Config) -> list[str]:
    """Those whose file is read in this run, and no longer has them. One from another overlay is not."""
    origins = read_json(results / STORE / _ORIGINS) or {}
    gone = [name for name, file in origins.items() if file in config.layers and name not in config.origins]
    return [name for name in gone if (results / name / "provenance.json").exists()]


def note_origins(results: Path, config: Config) -> None:
    path = results / STORE / _ORIGINS
    running = {name: config.origins.get(name) for name in config.experiments}
    write_text(path, json.dumps((read_json(path) or {}) | running))


def retire(results: Path, name: str) -> Path:
    """Moves what we wrote of an experiment to where it does not look current. A user's files stay."""
    places = (results / RETIRED / (f"{name}-{count}" if count > 1 else name) for count in range(1, 10**6))
    place = next(place for place in places if not place.exists())
    for part in (".", "problems"):
        folder = results / name / part
        for path in list(written_files(folder)):
            (place / part).mkdir(parents=True, exist_ok=True)
            shutil.move(path, place / part)
    for folder in (results / name / "problems", results / name):
        if folder.is_dir() and [path.name for path in folder.iterdir()] == [LEDGER]:
            shutil.rmtree(folder)
    return place


def outdated_exports(results: Path, config: Config) -> Iterator[Path]:
    """They are made only when asked for, so no run would replace them."""
    for name, experiment in config.experiments.items():
        files = set(written_files(results / name / "problems"))
        for domain in experiment["domains"] if files else []:
            outputs = [results / name / "problems" / file for file in export_files(experiment, domain)]
            inputs = export_inputs(results, experiment, domain)
            if (
                outputs[0] in files
                and JobFiles(results, export_params(experiment, domain), inputs, outputs).is_current()
            ):
                files -= set(outputs)
        yield from files


def of_other_configs(results: Path, config: Config) -> list[str]:
    """The folders of experiments, and of a sweep, that this run has neither made nor checked."""
    names = {path.parent.name for path in results.glob("*/provenance.json")} - config.experiments.keys()
    has_other_sweep = not config.sweeps and (results / ROBUSTNESS / "verdicts.csv").exists()
    return sorted(names) + [ROBUSTNESS] * has_other_sweep
