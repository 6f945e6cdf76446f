"""The scores of one batch of problems, kept so that no fit is made twice.

A score counts only while all that its fit used is unchanged, and only for the very problem that it was
made on. So scores on different problems can never be paired.
"""

import json
from pathlib import Path
from typing import Any, TypedDict

from reltask.study.fitting.machine import Machine, this_machine
from reltask.study.usage.facts import Usage, is_current
from reltask.study.usage.recorder import Recorder
from reltask.support.files import read_json, write_text

GENERATOR = "generator"  # the part of a job that makes the problems; any other is named by a method's key

Scores = dict[str, Any]


class ProblemRecord(TypedDict):
    digest: str
    reference_scores: dict[str, Scores]  # the bound's
    notes: list[str]
    target: str | None  # its name, in a user's table


class ScoreCache:
    def __init__(self, path: Path, recorder: Recorder) -> None:
        self._path, self._recorder = path, recorder
        stored = read_json(path) or {}
        if "used" not in stored or not is_current(stored["common"]):
            stored = {"common": {}, "used": {}, "problems": {}, "fits": {}, "machines": {}}
        self._common: Usage = stored["common"]
        self._used: dict[str, Usage] = {
            part: used for part, used in stored["used"].items() if is_current(used)
        }
        self._fits = {key: fits for key, fits in stored["fits"].items() if key in self._used}
        self._machines = {key: stored["machines"][key] for key in self._fits}
        # By replicate, as text. If the generator has changed, its problems may yet be the same.
        self.problems: dict[str, ProblemRecord] = stored["problems"] if GENERATOR in self._used else {}
        self._parts_run: set[str] = set()

    def scores(self, key: str, replicate: str) -> Scores | None:
        fit, problem = self._fits.get(key, {}).get(replicate), self.problems.get(replicate)
        return fit["scores"] if fit and problem and fit["problem"] == problem["digest"] else None

    def machines(self, key: str) -> list[Machine]:
        return self._machines[key]

    def add_problem(self, replicate: str, record: ProblemRecord) -> None:
        self.problems[replicate] = record
        self._parts_run.add(GENERATOR)

    def add_scores(self, key: str, replicate: str, scores: Scores) -> None:
        self._fits.setdefault(key, {})[replicate] = {
            "problem": self.problems[replicate]["digest"],
            "scores": scores,
        }
        machines = self._machines.setdefault(key, [])
        if this_machine() not in machines:
            machines.append(this_machine())
        self._parts_run.add(key)

    def count_as_used(self, keys: list[str]) -> None:
        """A job that only reads these methods' scores depends on all that made them."""
        for usage in [self._common, *(self._used.get(part, {}) for part in (GENERATOR, *keys))]:
            self._recorder.include(usage)

    def save(self) -> None:
        if not self._parts_run:
            return
        self._recorder.check_unchanged()
        self._common |= self._recorder.common()
        for part in self._parts_run:
            self._used[part] = self._used.get(part, {}) | self._recorder.of_part(part)
        self._parts_run.clear()
        stored = {"common": self._common, "used": self._used, "problems": self.problems}
        write_text(self._path, json.dumps(stored | {"fits": self._fits, "machines": self._machines}))
