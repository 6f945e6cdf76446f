"""Gets a corpus from the nearest source whose content has the right digest."""

import bz2
import logging
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from urllib.request import getproxies, urlopen

from platformdirs import user_cache_path

from reltask.study.problems.corpora.catalogue import (
    CORPORA,
    Members,
    content_digest,
    read_archive,
    write_archive,
)
from reltask.support.errors import UserError
from reltask.support.files import lock

# The package holds only data, so its Linux build serves every platform.
_CONDA_PACKAGE = "linux-64/nltk_data-2022.05.27-ha770c72_0.tar.bz2"
_CONDA_CLIENTS = ("micromamba", "mamba", "conda")
_CONDA_FOLDER = "lib/nltk_data/corpora/"
_SILENCE_SECONDS = 30  # after which a download is given up
_SEARCH_SECONDS = 600
_PROXY_VARIABLE = "NLTK_ALLOW_PROXIED_URLOPEN"

_logger = logging.getLogger(__name__)


def fetch(name: str, source: str, experiments: list[str]) -> Members:
    """`source` is auto, nltk or conda-forge. `experiments` need the corpus, and are named if it fails."""
    failures = []
    for place, read in _sources(name, source):
        try:
            members = read()
        except Exception as error:  # each library has its own errors, and the next source may work
            failures.append(f"{place}: {error}")
            continue
        if content_digest(members) == CORPORA[name].digest:
            return members
        failures.append(f"{place}: the content is damaged or of another version")
    skipped = ", ".join(f"{experiment}: null" for experiment in experiments)
    raise UserError(
        f"The corpus {name!r} could not be had.\n"
        + "".join(f"  {failure}\n" for failure in failures)
        + f"On a machine with network access, run `python -m nltk.downloader -d nltk_data {name}`, copy the "
        "folder nltk_data here and set NLTK_DATA to its path.\n"
        f"Or go without it: put `experiments: {{{skipped}}}` in a file and pass that to --configfile."
    )


def _sources(name: str, source: str) -> Iterator[tuple[str, Callable[[], Members]]]:
    with ExitStack() as stack:
        # One download from conda-forge caches every corpus, so a second job waits for it.
        with suppress(OSError):
            stack.enter_context(lock(_cached(name).with_name("lock")))
        if _cached(name).exists():
            yield str(_cached(name)), partial(read_archive, _cached(name))
        import nltk  # it takes seconds, which a cached corpus can spare

        for folder in nltk.data.path:
            for path in (Path(folder, "corpora", name), Path(folder, "corpora", f"{name}.zip")):
                if path.exists():
                    yield str(path), partial(_read_nltk_copy, name, path)
        if source in ("auto", "nltk"):
            yield "NLTK's downloader", partial(_from_downloader, name)
        if source in ("auto", "conda-forge"):
            yield "conda-forge", partial(_from_conda_forge, name)


def _cached(name: str) -> Path:
    return user_cache_path("reltask") / "corpora" / f"{name}.zip"


def _keep(name: str, members: Members) -> None:
    with suppress(OSError):  # a read-only home has no cache
        write_archive(members, _cached(name))


def _read_nltk_copy(name: str, path: Path) -> Members:
    """Reads the files directly, since NLTK's readers refuse the modes that conda-forge gives them."""
    if path.is_dir():
        files = {file.relative_to(path).as_posix(): file for file in path.rglob("*")}
        return {member: file.read_bytes() for member, file in files.items() if CORPORA[name].includes(member)}
    members = {member.removeprefix(f"{name}/"): content for member, content in read_archive(path).items()}
    return {member: content for member, content in members.items() if CORPORA[name].includes(member)}


def _from_downloader(name: str) -> Members:
    import nltk

    nltk.downloader.NETWORK_TIMEOUT = _SILENCE_SECONDS
    with tempfile.TemporaryDirectory() as folder:
        try:
            nltk.download(name, download_dir=folder, quiet=True, raise_on_error=True)
        except Exception:
            if "https" in getproxies() and not os.environ.get(_PROXY_VARIABLE):
                _logger.warning(
                    f"NLTK does not download through a proxy unless told to. If you trust yours, set "
                    f"{_PROXY_VARIABLE}=1 and run again: that fetches only the few MB of {name!r}."
                )
            raise
        members = _read_nltk_copy(name, Path(folder, "corpora", f"{name}.zip"))
    _keep(name, members)
    return members


def _package_address() -> str:
    """The user's own client knows where the channel is, or which mirror stands for it."""
    client = next(filter(None, map(shutil.which, _CONDA_CLIENTS)), None) or os.environ.get("CONDA_EXE")
    if client is None:
        raise UserError(f"it takes one of {', '.join(_CONDA_CLIENTS)} on the PATH")
    command = [client, "search", "--json", "--override-channels", "--channel", "conda-forge", "nltk_data"]
    environment = os.environ | {"CONDA_SUBDIR": _CONDA_PACKAGE.partition("/")[0]}
    answer = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=_SEARCH_SECONDS)
    if found := re.search(rf'"(https?://[^"]+/{re.escape(_CONDA_PACKAGE)})"', answer.stdout):
        return found[1]
    raise UserError(f"{Path(client).name} did not find nltk_data. {answer.stderr.strip()[-300:]}")


def _from_conda_forge(name: str) -> Members:
    address = _package_address()
    _logger.warning("Downloading conda-forge's nltk_data (about 500 MB). This happens once.")
    found: dict[str, Members] = {corpus: {} for corpus in CORPORA}
    download = urlopen(address, timeout=_SILENCE_SECONDS)
    with download, tarfile.open(fileobj=bz2.open(download), mode="r|") as package:
        for entry in package:
            corpus, _, member = entry.name.removeprefix(_CONDA_FOLDER).partition("/")
            is_wanted = corpus in CORPORA and CORPORA[corpus].includes(member)
            if is_wanted and (file := package.extractfile(entry)):
                found[corpus][member] = file.read()
    for corpus, members in found.items():
        _keep(corpus, members)
    return found[name]
