"""Test classes, unittest and doctest, for code given to `asserts`. They are imported only if that code needs them."""

import functools
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any


class Listener:
    """Hears what every unittest or doctest runner finds, since a runner catches failures and only prints them."""

    def __init__(self) -> None:
        self.errors: list[BaseException] = []
        self.ran = 0

    def listen_to_unittest(self) -> None:
        from unittest import TestResult

        self._hear(TestResult, "addSuccess", self._count)
        self._hear(TestResult, "addError", lambda test, raised: self.errors.append(raised[1]))
        self._hear(TestResult, "addFailure", lambda test, raised: self.errors.append(raised[1]))
        self._hear(TestResult, "addSubTest", lambda test, part, raised: self.errors.extend((raised or ())[1:2]))
        self._hear(TestResult, "addSkip", lambda test, why: self.errors.extend(filter(None, sys.exc_info()[1:2])))
        self._hear(TestResult, "addUnexpectedSuccess", lambda test: self._fail(f"{test} was expected to fail."))

    def listen_to_doctest(self) -> None:
        from doctest import DocTestRunner

        def failed(out: object, test: object, example: Any, got: Any) -> None:
            self._fail(f"{example.source.strip()} gave {str(got).strip()}; the example expects {example.want.strip()}")

        self._hear(DocTestRunner, "report_success", self._count)
        self._hear(DocTestRunner, "report_failure", failed)
        self._hear(DocTestRunner, "report_unexpected_exception", lambda *given: self.errors.append(given[-1][1]))

    def _count(self, *_: object) -> None:
        self.ran += 1

    def _fail(self, message: str) -> None:
        self.errors.append(AssertionError(message))

    def _hear(self, owner: type, method: str, note: Callable[..., object]) -> None:
        original = getattr(owner, method)

        def heard(runner: object, *arguments: object) -> object:
            note(*arguments)
            return original(runner, *arguments)

        setattr(owner, method, heard)


def waiting_methods(scope: Mapping[str, Any], entered: Collection[int]) -> Iterator[tuple[str, Callable[[], None]]]:
    """The test methods of the tests' own classes that have not run, each with a way to run it."""
    import inspect
    import unittest

    classes = [each for each in scope.values() if isinstance(each, type) and each.__module__ == "__main__"]
    for kind in dict.fromkeys(classes):
        is_case = issubclass(kind, unittest.TestCase)
        is_mixin = bool(kind.__subclasses__()) and not kind.__name__.startswith("Test")
        if not is_case and (is_mixin or "Test" not in kind.__name__):
            continue
        for name, method in inspect.getmembers(kind, inspect.isroutine):
            line = getattr(getattr(inspect.unwrap(method), "__code__", None), "co_firstlineno", None)
            if name.startswith("test") and line not in entered:
                yield f"{kind.__name__}.{name}", functools.partial(_run_case if is_case else _run_plain, kind, name)


def _run_case(kind: type, name: str) -> None:
    import unittest

    if unittest.TestSuite([kind(name)]).run(unittest.TestResult()).expectedFailures:
        raise unittest.SkipTest("It failed, as expected.")


def _run_plain(kind: Any, name: str) -> None:
    """With the set-up and tear-down methods that pytest calls."""
    import inspect

    def call(owner: object, hook: str, argument: object) -> None:
        if function := getattr(owner, hook, None):
            function(*[argument][: len(inspect.signature(function).parameters)])

    call(kind, "setup_class", kind)
    instance = kind()
    call(instance, "setup_method", method := getattr(instance, name))
    try:
        if inspect.iscoroutine(returned := method()):
            import asyncio

            asyncio.run(returned)
    finally:
        call(instance, "teardown_method", method)
        call(kind, "teardown_class", kind)
