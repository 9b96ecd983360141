"""The two ways that a call fails, and the wording for a mistyped name."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The request cannot be carried out as given. Commands exit with status 2."""


class RunError(RuntimeError):
    """A valid request failed on the way. Commands exit with status 1."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_lower_case = {option.lower(): option for option in valid}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0)
    hint = f"did you mean {by_lower_case[nearest[0]]!r}?" if nearest else "there is none to choose from"
    return InputError(f"unknown {kind} {name!r}; {hint}")
