"""Which files make up each corpus, and the one digest that they have from every source."""

import hashlib
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from reltask.support.files import atomic_path

# Contents by path, relative to the corpus's own folder.
Members = dict[str, bytes]


@dataclass(frozen=True)
class Corpus:
    pattern: str
    digest: str

    def includes(self, member: str) -> bool:
        return re.fullmatch(self.pattern, member) is not None


@dataclass(frozen=True)
class Download:
    """How to get a corpus. The content does not depend on it, so as a rule's parameter it is not tracked."""

    source: str
    experiments: list[str]  # those that need it


CORPORA = {
    "reuters": Corpus(
        r"(training|test)/\d+|cats\.txt|stopwords",
        "e7ce1ea0e641d20ab4f2c75526f3ff24c1afb964ebe32e51f6724d89d1d7274f",
    ),
    "conll2000": Corpus(
        r"(train|test)\.txt", "52c9a146d6222180b17904062f3e63ffb6f442c7223aff441e4275ba2348eda6"
    ),
}


def content_digest(members: Members) -> str:
    digest = hashlib.sha256()
    for name, content in sorted(members.items()):
        digest.update(f"{name}\0{len(content)}\0".encode() + content)
    return digest.hexdigest()


def read_archive(path: Path) -> Members:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_archive(members: Members, path: Path) -> None:
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name), content)
