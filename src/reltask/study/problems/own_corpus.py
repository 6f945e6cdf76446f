"""A table of the user's with the columns `text` and `topic`, in place of Reuters."""

from functools import lru_cache
from pathlib import Path

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from reltask.study.problems.news import News, stemmed
from reltask.support.errors import UserError
from reltask.tables.reading.files import read_sheet
from reltask.tables.reading.options import FileOptions
from reltask.tables.reading.spelling import fold


@lru_cache(maxsize=1)
def read_corpus(path: Path) -> News:
    """A text on several rows has the topics of them all. Documents are named by their first row."""
    try:
        sheet = read_sheet(path, ["text", "topic"], FileOptions())
        rows = list(zip(sheet.column("text").text, sheet.column("topic").text, strict=True))
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    names: dict[str, str] = {}
    topics_of: dict[str, list[str]] = {}
    for number, (text, topic) in enumerate(rows, 1):
        topics = topics_of.setdefault(names.setdefault(text, f"row {number}"), [])
        if topic and fold(topic) not in topics:
            topics.append(fold(topic))
    return stemmed({name: text for text, name in names.items()}, topics_of, ENGLISH_STOP_WORDS)
