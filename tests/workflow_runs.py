"""A copy of the project, with a small config, in which tests run the real snakemake."""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]
COMMIT = "git -c user.name=test -c user.email=test@localhost commit --quiet --allow-empty --message next"


def logged(name, **params):
    return {"estimator": "logged_method.MeanDifference", "params": {"name": name, **params}}


SMALL = {
    "seed": 1,
    "methods": {"alone": logged("alone"), "pooled": logged("pooled") | {"rows": "pooled"}},
    "experiments": {
        "small": {
            "kind": "synthetic",
            "replicates": 3,
            "methods": ["alone", "pooled"],
            "settings": {"tasks": 3, "source_rows": 30, "test_rows": 50},
            "domains": {"near": {"spread": 0.1}, "far": {"spread": 0.9}},
        }
    },
}


class Study:
    def __init__(self, folder):
        self.folder = folder
        self.results = folder / "results"
        self.environment = dict(os.environ)
        if (folder / "src").exists():
            self.environment["PYTHONPATH"] = str(folder / "src")

    @classmethod
    def create(cls, folder):
        for part in ("workflow", "profiles"):
            shutil.copytree(ROOT / part, folder / part)
        shutil.copy(ROOT / "Snakefile", folder)
        shutil.copy(ROOT / "tests/logged_method.py", folder)
        (folder / "config").mkdir()
        (folder / "config/config.yaml").write_text(yaml.safe_dump(SMALL))
        return cls(folder)

    def with_own_source(self):
        shutil.copytree(ROOT / "src", self.folder / "src")
        return Study(self.folder)

    def commit(self):
        command = f"git init --quiet && {COMMIT} && git rev-parse HEAD"
        return subprocess.check_output(command, shell=True, cwd=self.folder, text=True).strip()

    def path_without(self, program):
        """A value for PATH, quoted for the shell, on which all else can be found."""
        folder = self.folder / f"without-{program}"
        folder.mkdir()
        for place in map(Path, os.get_exec_path()):
            for file in place.glob("*"):
                if file.name != program and not (folder / file.name).is_symlink():
                    (folder / file.name).symlink_to(file)
        return shlex.quote(str(folder))

    def cut_off_corpora(self):
        """Python runs this at start-up, so that no job finds a copy of a corpus or opens a connection."""
        offline = self.folder / "offline"
        offline.mkdir()
        (offline / "sitecustomize.py").write_text(
            "import sys\n"
            "if any(argument.endswith('fetch_corpus.py') for argument in sys.orig_argv):\n"
            "    import nltk\n"
            "    def download(*_, **__): raise OSError('no network')\n"
            "    nltk.data.path[:], nltk.download = [], download\n"
        )
        search_path = os.pathsep.join([str(offline), *filter(None, [self.environment.get("PYTHONPATH")])])
        self.environment |= {"PYTHONPATH": search_path, "XDG_CACHE_HOME": str(offline), "HOME": str(offline)}

    def overlay(self, small=None, **top):
        """`small` overlays the one experiment."""
        config = top | ({"experiments": {"small": small, **top.get("experiments", {})}} if small else {})
        (self.folder / "mine.yaml").write_text(yaml.safe_dump(config))

    def edit(self, path, old, new):
        text = (self.folder / path).read_text()
        assert old in text
        (self.folder / path).write_text(text.replace(old, new))

    def command(self, *arguments):
        overlay = ["--configfile", "mine.yaml"] if (self.folder / "mine.yaml").exists() else []
        cores = [] if "--cores" in arguments else ["--cores", "1"]
        return [sys.executable, "-m", "snakemake", *arguments, *cores, *overlay]

    def run(self, *arguments, fails=False):
        done = subprocess.run(
            self.command(*arguments),
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    @contextmanager
    def running(self, until, *arguments):
        """A run in a session of its own, from the moment at which a file matches the pattern `until`."""
        with (self.folder / "run.log").open("w") as log:
            process = subprocess.Popen(
                self.command(*arguments),
                cwd=self.folder,
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            wait_until(lambda: any(self.folder.glob(until)) or process.poll() is not None)
            assert any(self.folder.glob(until)), (self.folder / "run.log").read_text()
            yield process
        finally:
            for stall in self.folder.glob("stall*"):
                stall.unlink()
            process.wait(timeout=600)

    def take_fits(self):
        """The fits of each method since the last call."""
        log = self.folder / "fits.log"
        fits = Counter(log.read_text().split()) if log.exists() else Counter()
        log.unlink(missing_ok=True)
        return fits

    def published(self):
        """Every result that is promised to repeat, by name."""
        files = [*self.results.glob("[!._]*.*"), *self.results.glob("[!_]*/[!.]*.*")]
        return {str(f.relative_to(self.results)): f.read_bytes() for f in files if f.name != "timings.csv"}

    def replicates(self, experiment="small"):
        return pd.read_csv(self.results / experiment / "replicates.csv")

    def clean_run(self, *arguments):
        """The results of the same config and source, from nothing."""
        unwanted = shutil.ignore_patterns("results", ".snakemake", "fits.log")
        clean = Study(shutil.copytree(self.folder, self.folder.with_name("clean"), ignore=unwanted))
        clean.run(*arguments)
        return clean.published()


def unpack(version, study):
    """A results folder of the small config, as that format version wrote it."""
    with tarfile.open(ROOT / f"tests/study/workflow/results_version_{version}.tar.xz") as archive:
        archive.extractall(study.folder, filter="data")


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
