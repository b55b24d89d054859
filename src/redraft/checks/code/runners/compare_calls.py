"""Records the calls that the tests make to `solution.py`, then reports its results on varied arguments."""

import ast
import contextlib
import copy
import itertools
import random
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from hashlib import blake2b
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from .compare_inputs import Varier, parts_of
from .reporting import Reporter

MODULE = "solution"
_INPUTS = 30
_MOST_TRIES = 10 * _INPUTS
_MOST_CALLS = 200
_MOST_YIELDED = 1000
_CPU_SECONDS_FOR_A_CALL = 0.25
_LONGEST_SHOWN = 200


class Call(NamedTuple):
    name: str
    function: Callable[..., Any]
    arguments: dict[Any, Any]
    """By position or by keyword."""

    def shown(self) -> str:
        given = (f"{key}=" * isinstance(key, str) + _plain(value, repr) for key, value in self.arguments.items())
        return f"{self.name}({', '.join(given)})"

    def result(self) -> Any:
        """For a function that returns nothing, what it made of its arguments."""
        function, given = copy.deepcopy((self.function, self.arguments))
        positional = [given.pop(key) for key in list(given) if isinstance(key, int)]
        result = function(*positional, **given)
        if hasattr(result, "__await__"):
            import asyncio

            result = asyncio.run(result)
        if isinstance(result, Iterator):
            return list(itertools.islice(result, _MOST_YIELDED))
        return Unreturned([*positional, *given.values()]) if result is None else result


class Unreturned(list[Any]):
    def __repr__(self) -> str:
        return f"None, leaving {list(self)}"


class Recorder(ast.NodeTransformer):
    """Sends each call in the tests through `note`, so that loops, tables and aliases need no reading."""

    def __init__(self) -> None:
        self.calls: list[Call] = []

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        node.func = ast.Call(ast.Name("__redraft_note__", ast.Load()), [node.func], [])
        return node

    def note(self, function: Any) -> Any:
        if getattr(function, "__module__", None) != MODULE or isinstance(function, type):
            return function

        def recording(*args: Any, **kwargs: Any) -> Any:
            if len(self.calls) < _MOST_CALLS:
                with contextlib.suppress(Exception):  # Such as an open file, which cannot be copied.
                    name = getattr(function, "__name__", "")
                    self.calls.append(Call(name, *copy.deepcopy((function, dict(enumerate(args)) | kwargs))))
            return function(*args, **kwargs)

        return recording


def recorded_calls(tests: str) -> list[Call]:
    draft = sys.modules[MODULE] = ModuleType(MODULE)
    draft.__file__ = f"{MODULE}.py"
    with open(draft.__file__, encoding="utf-8") as file:  # noqa: PTH123 - pathlib would make each fork slower
        exec(compile(file.read(), draft.__file__, "exec", dont_inherit=True), vars(draft))
    recorder = Recorder()
    tree = ast.fix_missing_locations(recorder.visit(ast.parse(tests)))
    scope = vars(draft) | {"__name__": "__main__", "__redraft_note__": recorder.note}
    for statement in tree.body:
        with contextlib.suppress(Exception, SystemExit):  # The tests have given their verdict already.
            exec(compile(ast.Module([statement], []), "asserts.py", "exec", dont_inherit=True), scope)
    return recorder.calls


def variations(calls: list[Call]) -> Iterator[tuple[int, Call]]:
    """New calls, each with the number of the one that it was made from. Every draft gets the same ones."""
    seen: dict[tuple[str, Any], list[Any]] = {}
    for call in calls:
        for key, value in call.arguments.items():
            seen.setdefault((call.name, key), []).extend(parts_of(value))
    known, chance = {call.shown() for call in calls}, random.Random(0)
    turns = [(number, call) for number, call in enumerate(calls) if call.arguments]
    chance.shuffle(turns)
    for number, call in itertools.islice(itertools.cycle(turns), _MOST_TRIES):
        keys = chance.sample(list(call.arguments), chance.randint(1, len(call.arguments)))
        changes = {key: Varier(seen[call.name, key], chance).varied(call.arguments[key]) for key in keys}
        varied = call._replace(arguments=call.arguments | changes)
        if varied.shown() not in known:
            known.add(varied.shown())
            yield number, varied


def _plain(value: Any, leaf: Callable[[Any], str]) -> str:
    """Text that is the same in every process: with sets and keys in order, and with no addresses."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(sorted(f"{_plain(key, leaf)}: {_plain(value[key], leaf)}" for key in value)) + "}"
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(_plain(item, leaf) for item in value)) + "}"
    if isinstance(value, (list, tuple)):
        return ("[{}]" if isinstance(value, list) else "({})").format(", ".join(_plain(item, leaf) for item in value))
    return "..." if " at 0x" in repr(value) and not isinstance(value, str) else leaf(value)


def _by_value(value: Any) -> str:
    """Numbers that are equal, or differ only by rounding, read the same."""
    if isinstance(value, float) and not value.is_integer():
        value = float(f"{round(value, 9):.9g}")
    return (
        str(int(value)) if isinstance(value, int) or (isinstance(value, float) and value.is_integer()) else repr(value)
    )


def _give_up(*_: object) -> NoReturn:
    raise KeyboardInterrupt  # A draft's `except Exception` lets it through.


@contextlib.contextmanager
def _limited() -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    signal.signal(signal.SIGPROF, _give_up)
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_FOR_A_CALL)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def main() -> None:
    reporter = Reporter()
    reporter.say("draft")  # An empty report would be taken for one that the draft removed.
    sys.path.insert(0, reporter.folder)
    for number, call in itertools.islice(variations(recorded_calls(reporter.job["source"])), _INPUTS):
        with contextlib.suppress(BaseException):
            with _limited():
                result = call.result()
            if (plain := _plain(result, _by_value)) != "...":  # Objects of two drafts' own classes cannot be compared.
                digest = blake2b(f"{isinstance(result, Unreturned)}{plain}".encode(errors="replace")).hexdigest()
                reporter.say("result", f"{number} {call.shown()}", f"{digest} {repr(result)[:_LONGEST_SHOWN]}")
    reporter.finish()


if __name__ == "__main__":
    main()
