"""Runs plain test code against `solution.py`, one top-level statement at a time."""

# pathlib would make the server larger, and each fork slower.
# ruff: noqa: PTH118, PTH123

import ast
import builtins
import os
import sys
from types import ModuleType
from typing import Any

from .describing import clip, frames, headline, short_traceback, variables
from .reporting import Reporter
from .watching import Watcher

MODULE = "solution"
TESTS_FILE = "asserts.py"


class DraftNames(dict[str, Any]):
    """Stands in for the tests' builtins. They see the draft's names, yet cannot overwrite its helpers."""

    def __init__(self, draft: ModuleType, reporter: Reporter) -> None:
        super().__init__(__import__=self._import)
        self.draft = vars(draft)
        self.reporter = reporter
        self.used = False

    def __missing__(self, name: str) -> Any:
        if name not in self.draft and hasattr(builtins, name):
            return getattr(builtins, name)
        self._note_use()
        return self.draft[name]

    def _import(self, name: str, *args: Any, **kwargs: Any) -> ModuleType:
        if name == MODULE:
            self._note_use()
        return __import__(name, *args, **kwargs)

    def _note_use(self) -> None:
        if not self.used:
            self.used = True
            self.reporter.say("draft")


class Session:
    def __init__(self) -> None:
        self.reporter = Reporter()
        self.folder = self.reporter.folder
        self.source: str = self.reporter.job["source"]
        self.tests_file = os.path.join(self.folder, TESTS_FILE)
        self.draft = sys.modules[MODULE] = ModuleType(MODULE)
        self.draft_file = self.draft.__file__ = os.path.join(self.folder, f"{MODULE}.py")
        self.names = DraftNames(self.draft, self.reporter)
        self.watcher = Watcher()
        self.scope: dict[str, Any] = {
            "__name__": "__main__",
            "__file__": self.tests_file,
            "__builtins__": self.names,
            "__redraft_begin__": self.watcher.begin,
            "__redraft_note__": self.watcher.note,
        }

    def run(self) -> None:
        statements = ast.parse(self.source).body
        sys.path.insert(0, self.folder)
        if self._import_draft():
            for statement, (test, needs_an_assert) in zip(statements, self.reporter.job["steps"], strict=True):
                if test not in self.reporter.job["skip"] and not self._step(statement, test, needs_an_assert):
                    break
        self.reporter.finish()

    def _import_draft(self) -> bool:
        self.reporter.say("importing")
        try:
            with open(self.draft_file, encoding="utf-8") as file:
                code = compile(file.read(), self.draft_file, "exec", dont_inherit=True)
            exec(code, vars(self.draft))
        except BaseException as error:
            lines = ["Importing the code failed:", *short_traceback(error, self.folder), headline(error)]
            self.reporter.say("problem", text="\n".join(lines))
            return False
        self.reporter.say("imported")
        return True

    def _step(self, statement: ast.stmt, test: str, needs_an_assert: bool) -> bool:
        """Whether it makes sense to go on."""
        reached = self.watcher.reached
        if test:
            self.reporter.say("started", test)
        try:
            module = ast.Module([self.watcher.visit(statement)], [])
            exec(compile(module, self.tests_file, "exec", dont_inherit=True), self.scope)
        except BaseException as error:
            event = "broken" if self._fault_of_tests(error) else "failed" if test else "problem"
            self.reporter.say(event, test, self._describe(error))
            return event == "failed"
        if test:
            self.reporter.say("skipped" if needs_an_assert and self.watcher.reached == reached else "passed", test)
        return True

    def _fault_of_tests(self, error: BaseException) -> bool:
        if any(frame.f_code.co_filename == self.draft_file for frame, _ in frames(error)):
            return False
        if isinstance(error, ImportError):
            return error.name != MODULE
        return not self.names.used and not isinstance(error, AssertionError)

    def _describe(self, error: BaseException) -> str:
        lines = short_traceback(error, self.folder)
        in_tests = [entry for entry in frames(error) if entry[0].f_code.co_filename == self.tests_file]
        if not in_tests:
            return headline(error)
        frame, number = in_tests[-1]
        statement = self._statement_at(number)
        if isinstance(statement, ast.Assert) and type(error) is AssertionError and frame is frames(error)[-1][0]:
            source = clip(ast.get_source_segment(self.source, statement) or "", 600)
            lines = [f"Failed: {source}", *self.watcher.explain(statement.test)]
            lines += [headline(error)] if error.args and not isinstance(statement.msg, ast.Constant) else []
        else:
            lines.append(headline(error))
        if type(error) is NameError and frame is frames(error)[-1][0]:
            lines.append(f"The tests need the code to define {error.name}.")
        names = (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
        return "\n".join(filter(None, [*lines, variables(names, frame)]))

    def _statement_at(self, line: int) -> ast.stmt:
        statements = (node for node in ast.walk(ast.parse(self.source)) if isinstance(node, ast.stmt))
        return [node for node in statements if node.lineno <= line <= (node.end_lineno or 0)][-1]


def main() -> None:
    Session().run()


if __name__ == "__main__":
    main()
