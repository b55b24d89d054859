"""Parses Python that a model wrote, and lists the names that it defines and uses."""

import ast
import re
import warnings
from typing import NamedTuple

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def parse(source: str, name: str = "<draft>") -> ast.Module:
    # A draft's odd escapes are no reason to print warnings on the user's terminal.
    warnings.filterwarnings("ignore", module=re.escape(name))
    return ast.parse(source, name)


def parsed(source: str) -> ast.Module | None:
    try:
        return parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class Names(NamedTuple):
    functions: set[str]
    """Functions and classes, apart from tests."""
    variables: set[str]
    """Imports too."""
    used: set[str]


def names_in(code: str) -> Names:
    # By pattern, so that a solution with a syntax error still wins over a valid example.
    functions = set(re.findall(r"^(?:async def|def|class) +(?!test_|Test[A-Z])(\w+)", code, re.MULTILINE))
    if not (tree := parsed(code)):
        return Names(functions, set(), set())
    variables: set[str] = set()
    for statement in tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            variables |= {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        elif not isinstance(statement, _DEFINITIONS):
            variables |= _names(statement, ast.Store)
    parameters = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    return Names(functions, variables, _names(tree, ast.Load) - _names(tree, ast.Store) - parameters)


def _names(tree: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}
