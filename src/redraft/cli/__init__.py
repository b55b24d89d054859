"""The `redraft` command. Each subcommand has a file, and returns its exit code."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache

from redraft.cli.console import INTERRUPTED, say
from redraft.core.errors import ModelError


def main(arguments: Sequence[str] | None = None) -> int:
    from cyclopts import CycloptsError

    from redraft.cli.app import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        # Whatever the locale, a draft that is piped to a file arrives whole.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    say_once = cache(say)  # Python forgets which warnings it has shown whenever a library changes the filters.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: say_once(f"Warning: {message}")
            return int(app(arguments, exit_on_error=False, print_error=False) or 0)
    except CycloptsError as error:
        say(f"redraft: {error} See --help.")
        return 2
    except ModelError as error:
        say(f"redraft: {error}")
        return 3
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains again at exit.
        return 1
    except (ValueError, OSError) as error:
        say(f"redraft: {error}")
        return 2
