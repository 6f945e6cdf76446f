"""How far each method's scores move on another processor, BLAS and libm, imitated on an x86-64 machine.

    python benchmarks/other_machine.py config/beyond.yaml mine.yaml

The arguments are config files. Run it in the workflow's folder.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

OTHER_MACHINE = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "OPENBLAS_CORETYPE": "Sandybridge",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4,AVX512_ICL,AVX512_SPR",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2,-AVX512F",
}
KEYS = ["domain", "replicate", "method"]


def run(results, files, environment):
    command = [sys.executable, "-m", "snakemake", "tables", "--cores", "all", "--quiet", "all"]
    command += ["--config", f"results_dir={results}", *(["--configfile", *files] if files else [])]
    subprocess.run(command, env=os.environ | environment, check=True)


def main(files):
    with tempfile.TemporaryDirectory() as scratch:
        here, there = Path(scratch, "here"), Path(scratch, "there")
        run(here, files, {})
        run(there, files, OTHER_MACHINE)
        for path in sorted(here.glob("*/replicates.csv")):
            ours = pd.read_csv(path, index_col=KEYS).iloc[:, 0]
            theirs = pd.read_csv(there / path.relative_to(here), index_col=KEYS).iloc[:, 0]
            moves = (ours - theirs).abs().groupby("method")
            of_means = (ours - theirs).groupby(["method", "domain"]).mean().abs().groupby("method")
            table = {"fits": moves.size(), "median": moves.median(), "largest": moves.max()}
            print(f"{path.parent.name}: the change in {ours.name}")
            print(
                pd.DataFrame(table | {"largest of a mean": of_means.max()}).to_string(
                    float_format="{:.1e}".format
                )
            )


if __name__ == "__main__":
    main(sys.argv[1:])
