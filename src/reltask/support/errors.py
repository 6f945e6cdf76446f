"""Errors that the user can mend, shown as one message with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input. The message names the cause and, where there is one, the fix."""


def suggest(name: object, valid: Iterable[object]) -> str:
    """A sentence that offers the valid name nearest to `name`, or nothing if there is none."""
    spellings = {str(candidate).casefold(): str(candidate) for candidate in valid}
    nearest = get_close_matches(str(name).casefold(), spellings, n=1, cutoff=0)
    return f"Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
