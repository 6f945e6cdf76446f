"""What a run prints. Snakemake's own log file keeps every line."""

import csv
import logging
import sys
from collections import Counter
from pathlib import Path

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
    """Of the files that this run `made` or found current. Read with `csv`, since pandas is slow to import."""
    lines = []
    current = [name for name in experiments if results / name / "ranking.csv" in made]
    for name in current[:_EXPERIMENTS_NAMED]:
        if ranking := _rows(results / name / "ranking.csv"):
            method, wins, domains = (ranking[0][column] for column in ("method", "wins", "domains"))
            lines.append(f"{name}: {method} ranks first, and is the best in {wins} of {domains} domains.")
            if len({row.get("features") for row in ranking}) > 1:
                lines[-1] += " The methods did not all get the same features."
    if results / "claims.csv" in made:
        claims = _rows(results / "claims.csv")
        for title, column in (("Claims", "verdict"), ("With a prior", "verdict_with_prior")):
            counts = Counter(claim[column] for claim in claims)
            if any(counts[verdict] for verdict in _VERDICTS):
                lines.append(f"{title}: {', '.join(f'{counts[name]} {name}' for name in _VERDICTS)}.")
    if results / "robustness/claims.csv" in made:
        claims = [claim for claim in _rows(results / "robustness/claims.csv") if claim["reproduced"]]
        mostly = sum(float(claim["reproduced"]) > 0.5 for claim in claims)
        lines.append(f"Across settings: {mostly} of {len(claims)} claims reproduce at most of them.")
    if results / "report.html" in made:
        return [*lines, f"Report: {results / 'report.html'}"]
    return [*lines, f"Tables and figures: {results}"] if current else lines


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
