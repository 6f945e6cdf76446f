"""Simulated users who label real Reuters news: experiment 3."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from reltask.study.problems.base import Problem, ProblemSettings
from reltask.study.problems.seeds import Seeds
from reltask.support.errors import UserError, suggest
from reltask.tables.reading.spelling import fold

if TYPE_CHECKING:
    from reltask.study.problems.news import News


class Settings(ProblemSettings):
    default_replicates: ClassVar[int] = 10
    generation_cost: ClassVar[float] = 15

    corpus: str | None = Field(
        None, description="A table with the columns `text` and `topic`, in place of Reuters"
    )
    topic: str = Field("acq", description="The category that the user of interest likes")
    tasks: int = Field(
        10, ge=2, le=50, description="Users; the others own the most frequent other categories, one each"
    )
    relevance: float = Field(0.5, ge=0, le=1, description="Mean chance that another user follows `topic`")
    concentration: float = Field(
        10.0, gt=0, le=1e9, description="a + b of the Beta distribution that each user's chance is drawn from"
    )
    target_rows: int = Field(20, ge=1, le=10_000, description="Documents that the user of interest labels")
    source_rows: int = Field(150, ge=1, le=10_000, description="Documents that each other user labels")
    test_rows: int = Field(2000, ge=1, le=10_000, description="Test documents of the user of interest")
    feature_share: float = Field(
        0.4, ge=0.01, lt=1, description="Share of the corpus set aside for choosing words and fitting LDA"
    )
    words: int = Field(500, ge=50, le=5000, description="Stems kept, by their chi-squared with the topics")
    min_words: int = Field(3, ge=0, le=100, description="A document with fewer of those stems is dropped")
    dimensions: int = Field(5, ge=1, le=50, description="Dimensions left by linear discriminant analysis")

    def corpora(self) -> list[str]:
        return [] if self.corpus else ["reuters"]

    def files(self) -> list[Path]:
        return [Path(self.corpus)] if self.corpus else []

    def cells(self) -> int:
        return (self.target_rows + (self.tasks - 1) * self.source_rows + self.test_rows) * self.dimensions


def generate(settings: Settings, seeds: Sequence[Seeds], corpora: Mapping[str, Path]) -> Iterator[Problem]:
    # Slow to import, and reading the config needs neither.
    if settings.corpus:
        from reltask.study.problems.own_corpus import read_corpus

        news = read_corpus(Path(settings.corpus))
    else:
        from reltask.study.problems.news import read_news

        news = read_news(corpora["reuters"])
    name = settings.corpus or "Reuters"
    if fold(settings.topic) not in news.topics:
        raise UserError(f"{name} has no topic {settings.topic!r}. {suggest(settings.topic, news.topics)}")
    if len(news.topics) < settings.tasks:
        raise UserError(
            f"Each of the {settings.tasks} tasks needs a topic, and {name} has {len(news.topics)}."
        )
    return (_problem(settings, news, replicate) for replicate in seeds)


def _problem(settings: Settings, news: "News", seeds: Seeds) -> Problem:
    from reltask.study.problems.news_features import features

    liked = news.topics.index(fold(settings.topic))
    topic_of_user = [liked, *(topic for topic in range(len(news.topics)) if topic != liked)][: settings.tasks]
    interests = news.has_topic[:, topic_of_user]
    # A document's class for LDA is the rarest of the users' topics that it has, or else a class for the rest.
    classes = np.where(interests, topic_of_user, -1).max(axis=1)

    shuffled = seeds.rng("documents").permutation(len(news.names))
    fitting, others = np.split(shuffled, [round(settings.feature_share * len(shuffled))])
    X, dense_enough = features(
        news.counts,
        fitting,
        classes[fitting],
        words=settings.words,
        min_words=settings.min_words,
        dimensions=settings.dimensions,
    )
    usable = others[dense_enough[others]]
    tasks = np.repeat(
        range(settings.tasks), [settings.target_rows, *[settings.source_rows] * (settings.tasks - 1)]
    )
    if len(usable) < settings.test_rows + len(tasks):
        raise UserError(
            f"The tasks and the test set need {settings.test_rows + len(tasks):,} documents, but only "
            f"{len(usable):,} are left. Lower source_rows, test_rows, feature_share or min_words."
        )
    test, training = np.split(usable[: settings.test_rows + len(tasks)], [settings.test_rows])

    chance = np.full(settings.tasks, settings.relevance)
    if 0 < settings.relevance < 1:
        chance = seeds.rng("users").beta(
            settings.concentration * chance, settings.concentration * (1 - chance)
        )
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
