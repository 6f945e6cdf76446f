"""The entry point of every rule: `python -m reltask.cli.jobs TICKET`. Imports wait for their stage."""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from reltask.pipeline.fingerprints import check_unchanged
from reltask.pipeline.jobs import JOBS_LOCK, write_receipt
from reltask.support.errors import UserError
from reltask.support.locks import lock

# Sums split over threads round differently, and results must not depend on the number of cores.
_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def run_stage(stage: str, arguments: dict[str, Any], unchanged: Callable[[], None]) -> None:
    if stage == "fetch_corpus":
        from reltask.problems.corpora.catalogue import write_archive
        from reltask.problems.corpora.fetch import fetch

        members = fetch(arguments["name"], arguments["source"], arguments["experiments"])
        write_archive(members, Path(arguments["output"]))
    elif stage == "generate_problems":
        from reltask.experiments.generating import generate_problems

        generate_problems(**arguments, check_unchanged=unchanged)
    elif stage == "fit_methods":
        from reltask.experiments.fitting import fit_methods

        fit_methods(**arguments, check_unchanged=unchanged)
    elif stage == "analyse_experiment":
        from reltask.analysis.experiment import analyse_experiment

        analyse_experiment(**arguments)
    elif stage == "judge_claims":
        from reltask.analysis.claims.table import write_claims

        write_claims(Path(arguments["results_dir"]), arguments["experiments"], Path(arguments["output"]))
    else:
        from reltask.analysis.pages.results import write_report

        write_report(Path(arguments["results_dir"]), arguments["experiments"], Path(arguments["output"]))


def main(ticket_path: str) -> None:
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    ticket = json.loads(Path(ticket_path).read_bytes())
    unchanged = partial(check_unchanged, ticket["sources"], ticket["files"])
    try:
        with lock(Path(ticket["store"], JOBS_LOCK), shared=True):
            unchanged()
            run_stage(ticket["stage"], ticket["arguments"], unchanged)
            if ticket["receipt"]:
                unchanged()
                write_receipt(ticket)
    except UserError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main(sys.argv[1])
