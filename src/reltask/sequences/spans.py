"""Chunks, counted as the CoNLL-2000 script conlleval counts them."""

from collections.abc import Iterable, Iterator, Sequence


def spans(tags: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """A sentence's chunks as (type, start, stop), from IOB1, IOB2 or IOBES tags. One may begin with `I-`."""
    start, kind = None, ""
    for at, tag in enumerate([*tags, "O"]):
        role, _, own_kind = tag.partition("-")
        if start is not None and (role not in ("I", "E") or own_kind != kind):
            yield kind, start, at
            start = None
        if start is None and role != "O":
            start, kind = at, own_kind
        if start is not None and role in ("E", "S"):
            yield kind, start, at + 1
            start = None


def span_f1(truth: Iterable[Sequence[str]], predicted: Iterable[Sequence[str]]) -> float:
    """F1 over all sentences' chunks, in percent. A chunk is right if its type and both its ends are."""
    right = total = 0
    for true_tags, predicted_tags in zip(truth, predicted, strict=True):
        wanted, found = set(spans(true_tags)), set(spans(predicted_tags))
        right += len(wanted & found)
        total += len(wanted) + len(found)
    return 200 * right / total if total else 0.0
