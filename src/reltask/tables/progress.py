"""Runs the steps of a fit on all cores, and tells a waiting user what is going on."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from numba.core import event
from tqdm import tqdm

from reltask.tables.reading.dataset import Dataset

_SLOW_CELLS = 100_000  # from here on, progress shows outside a terminal too
_LARGE_CELLS = 1_000_000  # and from here on, the first fit shows its own steps
_CELLS_PER_TASK = 500  # that take as long as one more task does
_CELLS_AT_ONCE = 40_000_000  # each thread encodes the table anew, so memory limits their number

Result = TypeVar("Result")


@dataclass(frozen=True)
class Progress:
    bar: Any  # it shows only in a terminal
    is_logged: bool = False  # whether each stage gets a plain line instead
    threads: int = 1
    is_detailed: bool = False

    def run(self, what: str, steps: Sequence[Callable[[], Result]]) -> list[Result]:
        """The results, in order. Steps share no state, so the number of threads changes nothing."""
        if self.is_logged:
            print(what, file=sys.stderr)
        self.bar.set_description(what, refresh=False)
        self.bar.reset(total=len(steps))
        parallel = Parallel(min(self.threads, len(steps)), backend="threading", return_as="generator")
        results = []
        for result in parallel(delayed(step)() for step in steps):
            results.append(result)
            self.bar.update()
        return results


class _CompileNotice(event.Listener):
    is_said = False

    def on_start(self, _: Any) -> None:
        if not self.is_said:
            tqdm.write("Compiling for this machine. That takes up to a minute, and happens once.", sys.stderr)
        self.is_said = True

    def on_end(self, _: Any) -> None:
        """A listener must have this method."""


@contextmanager
def progress_of(dataset: Dataset, quiet: bool) -> Iterator[Progress]:
    cells = len(dataset.features) * dataset.features.width
    work = cells * dataset.n_logits + _CELLS_PER_TASK * len(dataset.task_names)
    is_slow = work >= _SLOW_CELLS or any(column.kind == "text" for column in dataset.schema.columns)
    has_bar = not quiet and sys.stderr.isatty()
    is_logged = not quiet and not has_bar and is_slow
    notice = nullcontext() if quiet else event.install_listener("numba:compile", _CompileNotice())
    threads = max(1, min(cpu_count(), _CELLS_AT_ONCE // cells))
    with notice, tqdm(total=1, disable=not has_bar, leave=False) as bar:
        yield Progress(bar, is_logged, threads, is_detailed=has_bar and work >= _LARGE_CELLS)
