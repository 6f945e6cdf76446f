"""CPU time of the workflow beside an earlier commit's, each on its own default config.

    python benchmarks/workflow_time.py 32d94a6

The two run at the same time, one core each, so that both meet the same load. A small run
beforehand caches the corpus and the compiled code.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
ONE_DOMAIN = ", ".join(f"d{number:02}: null" for number in range(2, 11))
WARM_UP = [
    "results_dir=warm",
    "experiments={exp1: null, exp1_ample: null, exp2: null, exp2_ample: null, "
    f"exp3: {{replicates: 1, domains: {{{ONE_DOMAIN}}}}}}}",
]


def check_out(commit: str, folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def cpu_seconds(folder: Path, config: list[str]) -> float:
    command = [sys.executable, "-m", "snakemake", "--cores", "1", "--config", "seed=2007", *config]
    environment = os.environ | {"PYTHONPATH": str(folder / "src")}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "log").read_text())
    return usage.ru_utime + usage.ru_stime


def main(commit: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        then, now = check_out(commit, Path(scratch, "then")), check_out("HEAD", Path(scratch, "now"))
        list(pool.map(cpu_seconds, [then, now], [WARM_UP] * 2))
        for title, config in [
            ("from nothing", []),
            ("one more domain", ["experiments={exp1: {domains: {new: {}}}}"]),
        ]:
            before, after = pool.map(cpu_seconds, [then, now], [config] * 2)
            print(
                f"{title}: {before:.0f} CPU-s at {commit}, {after:.0f} now; ratio {after / before:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1])
