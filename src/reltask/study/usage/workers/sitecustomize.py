"""Python runs a module of this name as it starts. It may be any Python, so this imports nothing of ours."""

import contextlib
import os
import sys

REPORT_VARIABLE = "RELTASK_OPENED_FILES"


def report_to(path: str) -> None:
    try:
        report = os.open(path, os.O_WRONLY | os.O_APPEND)
    except OSError:  # the job has ended
        return

    def on_event(event: str, arguments: tuple) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            opened = os.fsencode(os.path.abspath(arguments[0]))  # noqa: PTH100
            with contextlib.suppress(OSError):  # a worker may close what it has inherited
                if os.path.samestat(os.fstat(report), os.stat(path)):  # noqa: PTH116
                    os.write(report, b"%d %s\0" % (arguments[2], opened))

    sys.addaudithook(on_event)


if __name__ == "sitecustomize":
    report_to(os.environ.get(REPORT_VARIABLE, ""))
    # The system may have a module of this name too, which this one hides.
    sys.path.remove(os.path.dirname(__file__))  # noqa: PTH120
    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # type: ignore[import-not-found]  # noqa: F401
    except ImportError:
        sys.modules["sitecustomize"] = ours
