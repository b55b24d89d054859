"""Reads the code given to `asserts` as a list of steps, some of which are tests."""

import ast
from collections.abc import Mapping
from typing import NamedTuple

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)


class Step(NamedTuple):
    test: str
    """Its name, or nothing where the step only prepares for others."""
    needs_an_assert: bool
    """Such a test proves nothing unless one of its asserts is reached, as in a loop over no cases."""


def steps(tree: ast.Module) -> list[Step]:
    defined = {node.name: node for node in tree.body if isinstance(node, _DEFINITIONS)}
    found, names = [], set()
    for statement in tree.body:
        nodes = [] if isinstance(statement, _DEFINITIONS) else _reachable(statement, defined)
        asserts = any(isinstance(node, ast.Assert) for node in nodes)
        other_means = any(_tests_without_assert(node) for node in nodes)
        catches = any(isinstance(node, ast.Try | ast.With) for node in nodes)
        name = " ".join(ast.unparse(statement).split())[:200]
        while name in names:  # Equal tests need different names.
            name += " "
        names.add(name)
        found.append(Step(name if asserts or other_means else "", not (other_means or catches)))
    return found


def missing_calls(tree: ast.Module) -> list[str]:
    """A call for each `def test_...()` that nothing calls, which would otherwise never fail."""
    functions = [node for node in tree.body if isinstance(node, _FUNCTIONS) and node.name.startswith("test")]
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return [
        f"import asyncio\nasyncio.run({node.name}())" if isinstance(node, ast.AsyncFunctionDef) else f"{node.name}()"
        for node in functions
        if node.name not in used
    ]


def _reachable(statement: ast.stmt, defined: Mapping[str, ast.stmt]) -> list[ast.AST]:
    nodes, seen = list(ast.walk(statement)), set()
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in defined and node.id not in seen:
            seen.add(node.id)
            nodes.extend(ast.walk(defined[node.id]))
    return nodes


def _tests_without_assert(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name: str = getattr(node.func, "attr", getattr(node.func, "id", ""))
        return name.startswith("assert") or name == "raises"
    return isinstance(node, ast.Raise)
