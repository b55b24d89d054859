"""Places in a JSON draft, as paths and as lines."""

import json
import re
from collections.abc import Iterable, Sequence

from redraft.core.records.verdict import Verdict

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\s"{}[\],:]+|[{}[\],:\n]')


def path_of(place: Iterable[str | int]) -> str:
    return "$" + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)


def verdict_on(draft: str, faults: Sequence[tuple[Place, str]]) -> Verdict:
    """Each problem starts with its path. A value that is missing has the line of the object that lacks it."""
    starts = _lines(draft) if faults else {}
    nearest = ((starts.get(place[:depth]) for depth in range(len(place), -1, -1)) for place, _ in faults)
    problems = [f"{path_of(place)}: {message}" for place, message in faults]
    return Verdict(problems, 1 / (1 + len(faults)), lines=[next(filter(None, each), None) for each in nearest])


def not_json(error: ValueError) -> Verdict:
    return Verdict([f"This is not valid JSON: {error}."], 0, lines=[getattr(error, "lineno", None)])


def _lines(draft: str) -> dict[Place, int]:
    """The line on which each value of valid JSON starts."""
    starts: dict[Place, int] = {}
    place: list[str | int] = []
    line, previous = 1, ""
    for token in _TOKEN.findall(draft):
        if token == "\n":
            line += 1
            continue
        if token in "]}":
            place.pop()
        elif token == ",":
            place[-1] = place[-1] + 1 if isinstance(place[-1], int) else ""
        elif place and isinstance(place[-1], str) and previous in "{,":
            place[-1] = json.loads(token)
        elif token != ":":
            starts[tuple(place)] = line
            place += [""] if token == "{" else [0] if token == "[" else []
        previous = token
    return starts
