"""Simulated users who label real Reuters news: experiment 3."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from reltask.study.problems.base import Problem, ProblemSettings, Seeds
from reltask.study.problems.nesting import with_fewer_rows
from reltask.support.errors import UserError, suggest
from reltask.tables.reading.spelling import fold

if TYPE_CHECKING:
    from reltask.study.problems.news import News


class ReutersSettings(ProblemSettings):
    default_replicates: ClassVar[int] = 10
    generation_cost: ClassVar[float] = 15
    sizes: ClassVar[tuple[str, ...]] = ("target_rows", "source_rows")
    sizes_drawn_whole: ClassVar[tuple[str, ...]] = sizes

    corpus: str | None = None
    topic: str = "acq"  # the target's interest
    tasks: int = Field(10, ge=2, le=50)
    relevance: float = Field(0.5, ge=0, le=1)  # the mean chance that another user follows `topic`
    concentration: float = Field(10.0, gt=0, le=1e9)  # a + b of that chance's Beta distribution
    target_rows: int = Field(20, ge=1, le=10_000)
    source_rows: int = Field(150, ge=1, le=10_000)
    test_rows: int = Field(2000, ge=1, le=10_000)
    feature_share: float = Field(0.4, ge=0.01, lt=1)  # of the corpus, set aside to learn features
    words: int = Field(500, ge=50, le=5000)
    min_words: int = Field(3, ge=0, le=100)
    dimensions: int = Field(5, ge=1, le=50)

    def corpora(self) -> list[str]:
        return [] if self.corpus else ["reuters"]

    def files(self) -> list[Path]:
        return [Path(self.corpus)] if self.corpus else []

    def cells(self) -> int:
        return (self.target_rows + (self.tasks - 1) * self.source_rows + self.test_rows) * self.dimensions


def generate(
    settings: ReutersSettings, seeds: Sequence[Seeds], corpora: Mapping[str, Path]
) -> Iterator[Problem]:
    from reltask.study.problems.news import read_corpus, read_news  # reading the config does not need them

    news = read_corpus(Path(settings.corpus)) if settings.corpus else read_news(corpora["reuters"])
    name = settings.corpus or "Reuters"
    if fold(settings.topic) not in news.topics:
        raise UserError(f"{name} has no topic {settings.topic!r}. {suggest(settings.topic, news.topics)}")
    if len(news.topics) < settings.tasks:
        raise UserError(
            f"Each of the {settings.tasks} tasks needs a topic, and {name} has {len(news.topics)}."
        )
    return (_nested_problem(settings, news, replicate) for replicate in seeds)


def _nested_problem(settings: ReutersSettings, news: "News", seeds: Seeds) -> Problem:
    largest = _problem(settings.model_copy(update=seeds.largest), news, seeds)
    return with_fewer_rows(largest, settings.model_dump(), seeds)


def _problem(settings: ReutersSettings, news: "News", seeds: Seeds) -> Problem:
    from reltask.study.problems.news_features import features

    liked = news.topics.index(fold(settings.topic))
    topic_of_user = [liked, *(topic for topic in range(len(news.topics)) if topic != liked)][: settings.tasks]
    interests = news.has_topic[:, topic_of_user]
    # A document's class for LDA is the rarest of the users' topics that it has, or else a class for the rest.
    classes = np.where(interests, topic_of_user, -1).max(axis=1)

    shuffled = seeds.rng("documents").permutation(len(news.names))
    fitting, others = np.split(shuffled, [round(settings.feature_share * len(shuffled))])
    sizes = settings.model_dump(include={"words", "min_words", "dimensions"})
    X, dense_enough = features(news.counts, fitting, classes[fitting], **sizes)
    usable = others[dense_enough[others]]
    n_rows = [settings.target_rows, *[settings.source_rows] * (settings.tasks - 1)]
    tasks = np.repeat(range(settings.tasks), n_rows)
    if len(usable) < settings.test_rows + len(tasks):
        raise UserError(
            f"The tasks and the test set need {settings.test_rows + len(tasks):,} documents, but only "
            f"{len(usable):,} are left. Lower source_rows, test_rows, feature_share or min_words."
        )
    test, training = np.split(usable[: settings.test_rows + len(tasks)], [settings.test_rows])

    chance = np.full(settings.tasks, settings.relevance)
    if 0 < settings.relevance < 1:
        a, b = settings.concentration * chance, settings.concentration * (1 - chance)
        chance = seeds.rng("users").beta(a, b)
    relevant = (tasks == 0) | (seeds.rng("labels").random(len(tasks)) < chance[tasks])
    names = np.array(news.names)
    return {
        "X": X[training],
        "y": interests[training, np.where(relevant, 0, tasks)].astype(np.int8),
        "tasks": tasks,
        "X_test": X[test],
        "y_test": interests[test, 0].astype(np.int8),
        "relevant": relevant,
        "training_documents": names[training],
        "test_documents": names[test],
        "feature_documents": names[fitting],
    }
