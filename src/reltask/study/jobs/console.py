"""What a run prints. Snakemake's own log file keeps every line."""

import logging
import shlex
import sys
from collections import Counter
from pathlib import Path

from reltask.study.comparison import PUBLISHED
from reltask.study.comparison.differences import compare_folders, have_one_config
from reltask.study.comparison.folder import ResultsFolder
from reltask.support.csv_rows import read_rows
from reltask.support.errors import UserError

_VERDICTS = ("reproduced", "inconclusive", "not reproduced")
_ROUTINE_EVENTS = {"job_info", "job_started", "job_finished", "group_info", "shellcmd", "run_info"}
_ROUTINE_STARTS = ("Select jobs to execute", "Execute ", "Complete log(s)", "Elapsed time")
_EXPERIMENTS_NAMED = 12


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class FewLines(logging.Filter):
    """Drops the routine lines about each job, and lets progress through once in each tenth."""

    _tenths = 0

    def filter(self, record: logging.LogRecord) -> bool:
        event = str(getattr(record, "event", ""))
        if event == "progress":
            before = self._tenths
            self._tenths = 10 * vars(record)["done"] // vars(record)["total"]
            return self._tenths > before
        return event not in _ROUTINE_EVENTS and not str(record.msg).startswith(_ROUTINE_STARTS)


def findings(results: Path, experiments: list[str], made: set[Path]) -> list[str]:
    """Of the files that this run `made` or found current."""
    lines = []
    current = [name for name in experiments if results / name / "ranking.csv" in made]
    for name in current[:_EXPERIMENTS_NAMED]:
        if ranking := read_rows(results / name / "ranking.csv"):
            method, wins, domains = (ranking[0][column] for column in ("method", "wins", "domains"))
            lines.append(f"{name}: {method} ranks first, and is the best in {wins} of {domains} domains.")
            if len({row.get("features") for row in ranking}) > 1:
                lines[-1] += " The methods did not all get the same features."
    if results / "claims.csv" in made:
        claims = read_rows(results / "claims.csv")
        for title, column in (("Claims", "verdict"), ("With a prior", "verdict_with_prior")):
            counts = Counter(claim[column] for claim in claims)
            if any(counts[verdict] for verdict in _VERDICTS):
                lines.append(f"{title}: {', '.join(f'{counts[name]} {name}' for name in _VERDICTS)}.")
    if results / "robustness/claims.csv" in made:
        current += [f"robustness/{name}" for name in current]
        claims = [claim for claim in read_rows(results / "robustness/claims.csv") if claim["reproduced"]]
        mostly = sum(float(claim["reproduced"]) > 0.5 for claim in claims)
        lines.append(f"Across settings: {mostly} of {len(claims)} claims reproduce at most of them.")
    if results / "report.html" in made:
        lines.append(f"Report: {results / 'report.html'}")
    elif current:
        lines.append(f"Tables and figures: {results}")
    if any((PUBLISHED / name).is_dir() for name in current):
        lines += _against_the_reference(results, current)
    return lines


def _against_the_reference(results: Path, current: list[str]) -> list[str]:
    """Nothing for a run whose config is not the published one, since it cannot be expected to match."""
    ours, published = ResultsFolder(results, only=current), ResultsFolder(PUBLISHED)
    try:
        outcomes = compare_folders(ours, published) if have_one_config(ours, published) else {}
    except UserError as error:  # a result that its owner has saved again is no reason to fail the run
        return [f"Not compared with the published reference. {error}"]
    if differing := [name for name, outcome in outcomes.items() if outcome.differs]:
        command = shlex.join(["reltask", "compare", str(results)])
        return [
            f"This run differs from the published reference in {', '.join(differing)}. `{command}` says how."
        ]
    return [f"This run matches the published reference in {', '.join(outcomes)}."] if outcomes else []
