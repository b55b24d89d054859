"""`test_results` from the tests that a draft holds. They are taken out of it, so that each one counts."""

import ast
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from redraft.checks.code.asserts import asserts
from redraft.checks.code.pytest.check import pytest
from redraft.checks.code.suite import TestsCheck
from redraft.compat.azcore.given_tests import counted, tally
from redraft.forms.fences import PYTHON_TAGS, fenced_blocks
from redraft.forms.python.form import PythonForm, python_in
from redraft.forms.python.syntax import parse, parsed
from redraft.sandbox.choice import resolve

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_TEST_NAME = re.compile(r"test(?:_|s?$|[A-Z\d])|Test|\w*(?:_tests|Tests)$")
_NO_TESTS = "The draft holds no test that runs. Add some after the code, as assert statements."


class _CodeAndTests(PythonForm):
    def extract(self, text: str) -> str:
        """Every block of Python, since models often put the tests in a second one."""
        fenced = [] if parsed(text) else fenced_blocks(text)
        blocks = [block.text for block in fenced if block.language in PYTHON_TAGS and ">>>" not in block.text[:3]]
        return "\n\n\n".join(blocks) if len(blocks) > 1 else python_in(text)


class OwnTests:
    form = _CodeAndTests()
    requirement = "Reply with complete Python code in one block, followed in that block by tests for it."

    def prepare(self) -> None:
        resolve("auto")

    def results(self, draft: str) -> dict[str, Any]:
        try:
            code, tests = _split(parse(draft).body)
        except (SyntaxError, ValueError, RecursionError) as error:
            return tally(0, 1, [f"The code is not valid Python: {error}"])
        with tempfile.TemporaryDirectory() as folder:
            try:
                check = _with_pytest(tests, Path(folder)) if any(map(_needs_pytest, tests)) else _with_asserts(tests)
            except ValueError as error:
                return tally(0, 1, [_NO_TESTS if "runs no test" in str(error) else str(error)])
            return counted(check.findings(_source(code)))


def _split(statements: list[ast.stmt]) -> tuple[list[ast.stmt], list[ast.stmt]]:
    defined = {node.name for node in statements if isinstance(node, _DEFINITIONS)}
    test_names = {node.name for node in statements if isinstance(node, _DEFINITIONS) and _is_for_testing(node)}
    code: list[ast.stmt] = []
    tests: list[ast.stmt] = []
    for node in _unwrapped(statements, test_names):
        if isinstance(node, ast.ImportFrom) and {alias.name for alias in node.names} <= defined:
            continue  # A block of tests imports the code from a file that does not exist.
        if isinstance(node, _DEFINITIONS):
            (tests if node.name in test_names else code).append(node)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            code.append(node)
        else:
            # Once the testing has begun, the order of statements matters, so they all stay together.
            begun = any(not isinstance(test, _DEFINITIONS) for test in tests)
            (tests if begun or _tests_something(node, test_names) else code).append(node)
    return code, tests


def _unwrapped(statements: list[ast.stmt], test_names: set[str]) -> Iterator[ast.stmt]:
    """Opens a `__main__` block that holds tests. One that is only a demonstration stays shut."""
    for node in statements:
        is_main = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
        inner = node.body if isinstance(node, ast.If) and is_main and _tests_something(node, test_names) else [node]
        for statement in inner:
            starts_a_runner = re.search(r"\b(?:unittest|pytest)\.(?:main|TextTestRunner)\(", ast.unparse(statement))
            if isinstance(statement, _DEFINITIONS) or not starts_a_runner:
                yield statement


def _is_for_testing(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    marks = " ".join(map(ast.unparse, [*node.decorator_list, *getattr(node, "bases", ())]))
    if re.search("fixture|parametrize|TestCase", marks):
        return True
    if node.name == "main" or (isinstance(node, _FUNCTIONS) and node.args.args):  # `test_prime(n)` may be the code.
        return _tests_something(node, set()) and bool(node.name == "main" or _TEST_NAME.match(node.name))
    return bool(_TEST_NAME.match(node.name))


def _tests_something(statement: ast.stmt, test_names: set[str]) -> bool:
    nodes = ast.walk(statement)
    return any(isinstance(node, ast.Assert) or (isinstance(node, ast.Name) and node.id in test_names) for node in nodes)


def _needs_pytest(node: ast.stmt) -> bool:
    """Parameters and fixtures are beyond a plain call."""
    decorators = [each for inner in ast.walk(node) for each in getattr(inner, "decorator_list", ())]
    has_hooks = any(getattr(inner, "name", "") in ("setup_method", "setup_class") for inner in ast.walk(node))
    return has_hooks or any(re.search("parametrize|fixture", ast.unparse(decorator)) for decorator in decorators)


def _with_pytest(tests: list[ast.stmt], folder: Path) -> TestsCheck:
    (file := folder / "test_draft.py").write_text(f"from solution import *\n{_source(tests)}", encoding="utf-8")
    return cast(TestsCheck, pytest(file))


def _with_asserts(tests: list[ast.stmt]) -> TestsCheck:
    calls = [call for node in tests if isinstance(node, ast.ClassDef) for call in _calls_to_methods(node)]
    return cast(TestsCheck, asserts("\n".join([_source(tests), *calls])))


def _calls_to_methods(case: ast.ClassDef) -> Iterator[str]:
    for method in case.body:
        if isinstance(method, _FUNCTIONS) and method.name.startswith("test"):
            if any("TestCase" in ast.unparse(base) for base in case.bases):
                yield f"import unittest\nassert not unittest.TestSuite([{case.name}({method.name!r})]).debug()"
            else:
                yield f"{case.name}().{method.name}()"


def _source(statements: list[ast.stmt]) -> str:
    return "\n".join(map(ast.unparse, statements))
