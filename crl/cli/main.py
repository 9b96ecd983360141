"""Dispatch to a command, and turn its errors into one line and an exit status."""

import sys
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from crl.core.errors import InputError, RunError, unknown
from crl.core.registry import registered


def main(arguments: Sequence[str] | None = None) -> int:
    """A command returns its exit status, or None for 0."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        return _app(words)(words, exit_on_error=False, print_error=False) or 0
    except (InputError, CycloptsError) as error:
        return _fail(error, 2)
    except (RunError, OSError) as error:
        return _fail(error, 1)
    except KeyboardInterrupt as interrupt:
        return _fail(str(interrupt) or "interrupted", 130)


def _app(words: list[str]) -> App:
    app = App(
        name="crl",
        help="Primal-dual constrained reinforcement learning.",
        version=lambda: version("crl-toolkit"),
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    commands = registered("command")
    named = words[0] if words and not words[0].startswith("-") else None
    if named is not None and named not in commands:
        raise unknown("command", named, commands)
    for name in [named] if named else commands:
        app.command(commands[name].load(), name=name)
    return app


def _fail(error: object, status: int) -> int:
    print("crl:", " ".join(str(error).splitlines()), file=sys.stderr)
    return status
