"""Tells a waiting user what is going on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from tqdm import tqdm


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            tqdm.write(
                "Compiling for this machine. That takes up to a minute, on the first run only.", sys.stderr
            )

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def progress(quiet: bool, is_slow: bool) -> Iterator[Any]:
    """A bar that counts fits. Outside a terminal it shows only for a slow table."""
    hidden = quiet or not (is_slow or sys.stderr.isatty())
    notice = _CompileNotice()
    notice.said = quiet
    with (
        event.install_listener("numba:compile", notice),
        tqdm(total=1, desc="Models fitted", unit="fit", disable=hidden, leave=False) as bar,
    ):
        yield bar
