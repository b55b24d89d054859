"""Short descriptions of values and exceptions, for problems."""

import linecache
import os
from collections.abc import Iterable, Sequence
from types import FrameType, ModuleType

_LONGEST_VALUE = 300
_LONGEST_MESSAGE = 1000
_MOST_FRAMES = 5


def clip(text: str, most: int) -> str:
    """Keeps both ends, since either may hold the difference."""
    return text if len(text) <= most else f"{text[: most * 2 // 3]} ... {text[-(most // 3) :]}"


def show(value: object) -> str:
    try:
        return clip(repr(value), _LONGEST_VALUE)
    except Exception:
        return f"<a {type(value).__name__} that cannot be shown>"


def first_difference(left: object, right: object) -> str:
    """Where two values first differ, if they are too long to be shown whole."""
    if not (isinstance(left, Sequence) and isinstance(right, Sequence)) or " ... " not in show(left):
        return ""
    for index, (one, other) in enumerate(zip(left, right, strict=False)):
        if one != other:
            return f"They first differ at index {index}: {show(one)} against {show(other)}."
    return f"Their lengths are {len(left)} and {len(right)}."


def variables(names: Iterable[str], frame: FrameType) -> str:
    """The values of the variables that a failing statement uses."""
    known = {**frame.f_globals, **frame.f_locals}
    values = {name: known[name] for name in names if name in known and name != "self"}
    data = [name for name, value in values.items() if not (callable(value) or isinstance(value, ModuleType))]
    return "where " + ", ".join(f"{name} = {show(values[name])}" for name in data[:6]) if data else ""


def frames(error: BaseException) -> list[tuple[FrameType, int]]:
    found, entry = [], error.__traceback__
    while entry:
        found.append((entry.tb_frame, entry.tb_lineno or 0))
        entry = entry.tb_next
    return found


def headline(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "MemoryError: it ran out of memory"
    if isinstance(error, SystemExit):
        return f"SystemExit: it exited with {show(error.code)} instead of returning"
    if isinstance(error, SyntaxError) and error.text:
        return f"{type(error).__name__}: {error}\n{clip(error.text.strip(), _LONGEST_VALUE)}"
    try:
        message = clip(str(error), _LONGEST_MESSAGE)
    except Exception:
        message = ""
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def short_traceback(error: BaseException, folder: str) -> list[str]:
    """Only lines of the tests and the draft, each once."""
    lines: dict[str, None] = {}
    for frame, number in frames(error):
        file = frame.f_code.co_filename
        if file.startswith(folder + os.sep) and "_redraft_runners" not in file:
            source = clip(linecache.getline(file, number).strip(), _LONGEST_VALUE)
            name = file.removeprefix(folder + os.sep).replace(os.sep, "/")
            lines[f"{name}:{number}: {source}"] = None
    shown = list(lines)
    return shown if len(shown) <= _MOST_FRAMES else [*shown[:2], "...", *shown[2 - _MOST_FRAMES :]]
