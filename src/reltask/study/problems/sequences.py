"""Sentences with several labels per word, from CoNLL-2000 or a user's own files: experiment 4."""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from reltask.study.problems.base import Problem, ProblemSettings
from reltask.study.problems.conll import MAX_BYTES, Token, read_conll
from reltask.study.problems.seeds import Seeds
from reltask.support.errors import UserError, suggest

MAX_LABELS = 500
MAX_TASKS = 6

_CONLL2000_COLUMNS = ["word", "pos", "chunk"]
_CONLL2000_TEST_TOKENS = 47_377
_TOKENS_PER_SENTENCE = 24
_BYTES_PER_TOKEN = 12
_CHUNK_TAG = re.compile(r"O|[BIESLU](-.+)?")
_IOBES_OF_BILOU = {"L": "E", "U": "S"}

Sentence = list[tuple[str, ...]]  # each token's word, then its labels


class Settings(ProblemSettings):
    scoring: ClassVar[str] = "labelling"
    default_replicates: ClassVar[int] = 8
    replicates_per_job: ClassVar[int] = 1

    sentences: int = Field(
        223,
        ge=1,
        le=100_000,
        description="Training sentences, drawn for each replicate; CoNLL-2000 has 8,936",
    )
    train_file: str | None = Field(None, description="Your own CoNLL file, in place of CoNLL-2000")
    test_file: str | None = Field(
        None, description="Your own test sentences; by default each replicate holds some out of `train_file`"
    )
    encoding: str = Field("utf-8", description="Text encoding of your files")
    test_share: float = Field(
        0.2, gt=0, lt=1, description="Share of `train_file` that is held out if there is no `test_file`"
    )
    columns: list[str] = Field(
        _CONLL2000_COLUMNS, min_length=2, max_length=100, description="A name for each column of your files"
    )
    word_column: str = Field("word", description="The column that holds the words")
    label_columns: list[str] | None = Field(
        None,
        min_length=1,
        max_length=MAX_TASKS,
        description="The tasks in pipeline order, ending with chunks; by default every column but the words",
    )
    chunk_types: list[str] | None = Field(
        None,
        max_length=MAX_LABELS,
        description="Types of chunk to keep; `[]` is all. By default NP, or all in your own files",
    )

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


def generate(settings: Settings, seeds: Sequence[Seeds], corpora: Mapping[str, Path]) -> Iterator[Problem]:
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
        yield pack("train", [available[at] for at in drawn], kept) | pack("test", test, kept)


def unpack(problem: Problem, part: str) -> tuple[list[list[str]], list[list[tuple[str, ...]]]]:
    """The words and the labels of a problem's "train" or "test" sentences."""
    strings = problem[f"{part}_strings"].tolist()
    tokens = [[strings[at] for at in token] for token in problem[f"{part}_tokens"].tolist()]
    sentences = [tokens[start:stop] for start, stop in pairwise(problem[f"{part}_bounds"].tolist())]
    words = [[token[0] for token in sentence] for sentence in sentences]
    return words, [[tuple(token[1:]) for token in sentence] for sentence in sentences]


def pack(part: str, sentences: Sequence[Sentence], kept: Sequence[str]) -> Problem:
    numbers: dict[str, int] = {}
    tokens = [
        [
            numbers.setdefault(field, len(numbers))
            for field in (*fields, chunk if not kept or chunk[2:] in kept else "O")
        ]
        for sentence in sentences
        for *fields, chunk in sentence
    ]
    return {
        f"{part}_strings": np.array(list(numbers)),
        f"{part}_tokens": np.array(tokens, dtype=np.int32),
        f"{part}_bounds": np.cumsum([0, *map(len, sentences)]),
    }


def _contents(settings: Settings, corpora: Mapping[str, Path]) -> Iterator[tuple[str, bytes]]:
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


def _sentences(content: bytes, name: str, settings: Settings) -> list[Sentence]:
    wanted = [settings.columns.index(column) for column in (settings.word_column, *settings.tasks())]

    def select(token: Token) -> tuple[str, ...]:
        if not _CHUNK_TAG.fullmatch(chunk := token.fields[wanted[-1]]):
            raise UserError(
                f"{name}, line {token.line}: {chunk!r} in column {settings.tasks()[-1]!r} is no chunk tag. "
                "The last of `label_columns` must hold O, or B-, I-, E-, S-, L- or U- and a type, as in B-NP."
            )
        return (
            *[token.fields[at] for at in wanted[:-1]],
            _IOBES_OF_BILOU.get(chunk[0], chunk[0]) + chunk[1:],
        )

    return [
        list(map(select, sentence))
        for sentence in read_conll(content, name, settings.columns, settings.encoding)
    ]


def _check_labels(sentences: Sequence[Sentence], settings: Settings, kept: Sequence[str]) -> None:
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
