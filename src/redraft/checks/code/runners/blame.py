"""Tells a broken test from a draft's fault. The first ends the run; the second is worth a revision."""

import ast
import linecache
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from .describing import frames

_PLAINLY_BROKEN = (NameError, ImportError, SyntaxError, FileNotFoundError, PermissionError)


class Blame:
    def __init__(self, job: dict[str, Any], folder: str) -> None:
        self.on_project = "changed" in job
        self.module: str = job.get("module", "")
        names = job["changed"] if self.on_project else [job["draft"]]
        self.draft_files = [os.path.normpath(f"{folder}/{name}") for name in names]
        self.folder = folder
        self.import_error: BaseException | None = None

    def came_through_draft(self, error: BaseException) -> bool:
        return any(
            link is self.import_error or any(frame.f_code.co_filename in self.draft_files for frame, _ in frames(link))
            for link in _chain(error)
        )

    def is_on_tests(self, error: BaseException, in_a_test: bool) -> bool:
        """Whether the tests are at fault. Inside a test, an unclear error counts as the draft's."""
        if self.on_project or self.came_through_draft(error):
            return False
        if isinstance(error, ImportError):
            missing = isinstance(error, ModuleNotFoundError)
            return missing or not (error.name == self.module or f"'{self.module}'" in str(error))
        if in_a_test and not isinstance(error, _PLAINLY_BROKEN):
            return False
        tainted = self._names_from_draft(error)
        if isinstance(error, NameError):
            return "*" not in tainted
        return not any(_words(statement) & tainted for statement in self._failing_statements(error))

    def _names_from_draft(self, error: BaseException) -> set[str]:
        """Names, in any of the user's files, whose values may have come from the draft."""
        files = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
        files |= {frame.f_code.co_filename for frame, _ in frames(error)}
        statements = [node for file in files if self._is_users(file) for node in _statements(str(file))]
        tainted = {self.module.rpartition(".")[2]}
        bindings = [(_words(statement), _bound(statement)) for statement in statements]
        while more := {name for words, bound in bindings if words & tainted for name in bound} - tainted:
            tainted |= more | (set(dir(sys.modules.get(self.module))) if "*" in more else set())
        return tainted

    def _failing_statements(self, error: BaseException) -> Iterator[ast.stmt]:
        """Also the earlier statements of the same function, which may have called the draft."""
        for frame, line in frames(error):
            if self._is_users(file := frame.f_code.co_filename):
                begun = [node for node in _statements(file) if _first_line(node) <= line]
                yield from [node for node in begun if line <= (node.end_lineno or 0)][-1:]
                if frame.f_code.co_name != "<module>":
                    before = range(frame.f_code.co_firstlineno + 1, line)
                    yield from (node for node in begun if node.lineno in before and node.end_lineno in before)

    def _is_users(self, file: object) -> bool:
        inside = isinstance(file, str) and file.startswith(self.folder + os.sep)
        return inside and file not in self.draft_files and "_redraft_runners" not in str(file)


def _chain(error: BaseException) -> list[BaseException]:
    links = [error]
    for link in links:
        others = (link.__cause__, link.__context__, *getattr(link, "exceptions", ()))
        links += [other for other in others if isinstance(other, BaseException) and other not in links]
    return links


def _statements(file: str) -> list[ast.stmt]:
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def _first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def _words(statement: ast.stmt) -> set[str]:
    """Its names and the words in its strings, so that `import_module("solution")` counts."""
    return set(re.findall(r"\w+", ast.unparse(statement)))


def _bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.rpartition(".")[2] for alias in statement.names}
    if isinstance(statement, ast.Expr) and _words(statement) & {"exec", "globals"}:
        return {"*"}
    stored = [node for node in ast.walk(statement) if isinstance(getattr(node, "ctx", None), ast.Store)]
    return {getattr(node, "id", None) or getattr(node, "attr", "") for node in stored}
