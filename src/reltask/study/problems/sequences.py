"""Sentences with several labels per word, from CoNLL-2000 or a user's own files: experiment 4."""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Self

from pydantic import Field, model_validator

from reltask.study.problems.base import Problem, ProblemSettings, Seeds
from reltask.study.problems.conll import MAX_BYTES, Token, read_conll
from reltask.support.errors import UserError, suggest

MAX_LABELS = 500
MAX_TASKS = 6

_CONLL2000_COLUMNS = ["word", "pos", "chunk"]
_CONLL2000_TEST_TOKENS = 47_377
_TOKENS_PER_SENTENCE = 24
_BYTES_PER_TOKEN = 12
_CHUNK_TAG = re.compile(r"O|[BIESLU](-.+)?")
_IOBES_OF_BILOU = {"L": "E", "U": "S"}

Sentence = tuple[tuple[str, ...], ...]  # each token's word, then its labels


class SequencesSettings(ProblemSettings):
    scoring: ClassVar[str] = "labelling"
    default_replicates: ClassVar[int] = 8
    replicates_per_job: ClassVar[int] = 1
    sizes: ClassVar[tuple[str, ...]] = ("sentences",)

    sentences: int = Field(223, ge=1, le=100_000)
    train_file: str | None = None
    test_file: str | None = None
    encoding: str = "utf-8"
    test_share: float = Field(0.2, gt=0, lt=1)
    columns: list[str] = Field(_CONLL2000_COLUMNS, min_length=2, max_length=100)
    word_column: str = "word"
    label_columns: list[str] | None = Field(None, min_length=1, max_length=MAX_TASKS)
    chunk_types: list[str] | None = Field(None, max_length=MAX_LABELS)

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if self.train_file is None and self.test_file is not None:
            raise ValueError("`test_file` needs a `train_file`.")
        if self.train_file is None and self.columns != _CONLL2000_COLUMNS:
            raise ValueError("`columns` needs a `train_file`; those of CoNLL-2000 are word, pos and chunk.")
        used = [self.word_column, *self.tasks()]
        for name in used:
            if name not in self.columns:
                raise ValueError(f"`columns` has no {name!r}. {suggest(name, self.columns)}")
            if self.columns.count(name) > 1 or used.count(name) > 1:
                raise ValueError(f"the column {name!r} is named twice.")
        if len(self.tasks()) > MAX_TASKS:
            raise ValueError(f"name at most {MAX_TASKS} tasks in `label_columns`.")
        return self

    def tasks(self) -> list[str]:
        return self.label_columns or [name for name in self.columns if name != self.word_column]

    def corpora(self) -> list[str]:
        return ["conll2000"] if self.train_file is None else []

    def files(self) -> list[Path]:
        return [Path(path) for path in (self.train_file, self.test_file) if path is not None]

    def cells(self) -> int:
        sizes = [min(path.stat().st_size, MAX_BYTES) for path in self.files() if path.is_file()]
        test_tokens = sizes[-1] // _BYTES_PER_TOKEN if sizes else _CONLL2000_TEST_TOKENS
        return (self.sentences * _TOKENS_PER_SENTENCE + test_tokens) * (1 + len(self.tasks()))


def generate(
    settings: SequencesSettings, seeds: Sequence[Seeds], corpora: Mapping[str, Path]
) -> Iterator[Problem]:
    pool, *tests = (_sentences(content, name, settings) for name, content in _contents(settings, corpora))
    kept = settings.chunk_types
    if kept is None:
        kept = ["NP"] if settings.train_file is None else []
    _check_labels(pool, settings, kept)
    for replicate in seeds:
        available, test = (pool, tests[0]) if tests else _hold_out(pool, settings.test_share, replicate)
        if settings.sentences > len(available):
            raise UserError(
                f"`sentences` is {settings.sentences:,}, but there are only {len(available):,} to train on."
            )
        if tests and settings.sentences == len(pool) and replicate.replicate > 0:
            # Copies of one result would pass for independent evidence in the significance tests.
            raise UserError(
                f"every replicate would train on the same {len(pool):,} sentences. "
                "Give this size an experiment of its own, with `replicates: 1`."
            )
        drawn = replicate.rng("training sentences").permutation(len(available))[: settings.sentences]
        yield {"train": _only(kept, [available[at] for at in drawn]), "test": _only(kept, test)}


def _only(kept: Sequence[str], sentences: Sequence[Sentence]) -> list[Sentence]:
    """A chunk of another type becomes O. With no type named, all are kept."""
    return [
        tuple((*fields, chunk if not kept or chunk[2:] in kept else "O") for *fields, chunk in sentence)
        for sentence in sentences
    ]


def _contents(settings: SequencesSettings, corpora: Mapping[str, Path]) -> Iterator[tuple[str, bytes]]:
    if settings.train_file is None:
        with zipfile.ZipFile(corpora["conll2000"]) as archive:
            yield from ((f"CoNLL-2000's {name}", archive.read(name)) for name in ("train.txt", "test.txt"))
    paths = settings.files()
    if len(paths) == 2 and paths[0].samefile(paths[1]):
        raise UserError("`test_file` is `train_file`. Leave it out, and test sentences are held out for you.")
    for path in paths:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
        yield str(path), path.read_bytes()


def _sentences(content: bytes, name: str, settings: SequencesSettings) -> list[Sentence]:
    wanted = [settings.columns.index(column) for column in (settings.word_column, *settings.tasks())]

    def select(token: Token) -> tuple[str, ...]:
        if not _CHUNK_TAG.fullmatch(chunk := token.fields[wanted[-1]]):
            raise UserError(
                f"{name}, line {token.line}: {chunk!r} in column {settings.tasks()[-1]!r} is no chunk tag. "
                "The last of `label_columns` must hold O, or B-, I-, E-, S-, L- or U- and a type, as in B-NP."
            )
        role = _IOBES_OF_BILOU.get(chunk[0], chunk[0])
        return *(token.fields[at] for at in wanted[:-1]), role + chunk[1:]

    sentences = read_conll(content, name, settings.columns, settings.encoding)
    return [tuple(map(select, sentence)) for sentence in sentences]


def _check_labels(sentences: Sequence[Sentence], settings: SequencesSettings, kept: Sequence[str]) -> None:
    labels: set[str] = set()
    for at, task in enumerate(settings.tasks(), 1):
        labels = {token[at] for sentence in sentences for token in sentence}
        if len(labels) > MAX_LABELS:
            raise UserError(
                f"the column {task!r} has {len(labels):,} different labels; the limit is {MAX_LABELS}. "
                "Check `columns`, and leave words and lemmas out of `label_columns`."
            )
    types = sorted({label[2:] for label in labels - {"O"}})
    if not types:
        raise UserError(f"the column {settings.tasks()[-1]!r} marks no chunk: every label is O.")
    for kind in kept:
        if kind not in types:
            raise UserError(f"`chunk_types` has {kind!r}, which no training chunk is. {suggest(kind, types)}")


def _hold_out(pool: Sequence[Sentence], share: float, seeds: Seeds) -> tuple[list[Sentence], list[Sentence]]:
    """Copies of a sentence stay on one side, so that no test sentence was trained on."""
    texts = [tuple(token[0] for token in sentence) for sentence in pool]
    distinct = list(dict.fromkeys(texts))
    order = seeds.rng("test sentences").permutation(len(distinct))
    held = {distinct[at] for at in order[: max(1, round(share * len(distinct)))]}
    pairs = list(zip(pool, texts, strict=True))
    return [own for own, text in pairs if text not in held], [own for own, text in pairs if text in held]
