"""Records what the tests do as they run: which functions and asserts they reach, and what a failed one compared."""

import ast
import sys
from types import TracebackType
from typing import Any

from .describing import clip, first_difference, show

_MOST_FACTS = 6
_OWN_SCOPE = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.JoinedStr)


class Watcher(ast.NodeTransformer):
    """Makes each assert note the values that it computes, so that nothing is evaluated twice."""

    def __init__(self) -> None:
        self.reached = 0
        self.values: dict[str, object] = {}
        self._values_at_failure = self.values
        self.entered: set[int] = set()
        """The first line of each function that has been called."""
        self.failure: AssertionError | None = None
        """Stands for an assert that failed, in case the tests catch its exception and go on."""

    def hooks(self) -> dict[str, object]:
        return {f"__redraft_{name}__": getattr(self, name) for name in ("begin", "note", "enter", "fail")}

    def enter(self) -> None:
        self.entered.add(sys._getframe(1).f_code.co_firstlineno)

    def fail(self) -> bool:
        frame = sys._getframe(1)
        self.failure = AssertionError().with_traceback(TracebackType(None, frame, frame.f_lasti, frame.f_lineno))
        self._values_at_failure = self.values
        return False

    def begin(self) -> bool:
        self.reached += 1
        self.values = {}
        return True

    def note(self, key: str, value: object) -> object:
        self.values[key] = value
        return value

    def explain(self, test: ast.expr) -> list[str]:
        """The real and the expected value, and what the other calls returned. `test` is as it was written."""
        lines, told, self.values = [], [], self._values_at_failure
        sides = [side for side in _sides(test) if _place(side) in self.values]
        if len(sides) == 2 and isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq | ast.Is):
            told = sorted(sides, key=_looks_expected)
            real, expected = (self.values[_place(side)] for side in told)
            lines += [
                f"{self._fact(told[0])}; the test expects {show(expected)}",
                first_difference(real, expected),
            ]
        for node in ast.walk(test):
            if isinstance(node, ast.Call) and node not in told and _place(node) in self.values:
                lines.append(self._fact(node))
        return lines[:_MOST_FACTS]

    def _fact(self, node: ast.expr) -> str:
        verb = "returned" if isinstance(node, ast.Call) else "is"
        return f"{clip(ast.unparse(node), 300)} {verb} {show(self.values[_place(node)])}"

    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        sides = _sides(node.test)
        if sides and isinstance(node.test, ast.Compare):
            node.test.left, node.test.comparators[0] = self._noting(sides[0]), self._noting(sides[1])
        else:
            node.test = self._noting_calls(node.test)
        held = ast.copy_location(ast.BoolOp(ast.And(), [_call("begin", node), node.test]), node)
        node.test = ast.copy_location(ast.BoolOp(ast.Or(), [held, _call("fail", node)]), node)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.stmt:
        self.generic_visit(node)
        if node.name.startswith(("test", "check")):
            node.body.insert(bool(ast.get_docstring(node)), ast.copy_location(ast.Expr(_call("enter", node)), node))
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        """Drops a bare `unittest.main()`. Its tests are run one by one at the end, so that each one counts."""
        is_main = isinstance(node.value, ast.Call) and ast.unparse(node.value.func) == "unittest.main"
        return ast.copy_location(ast.Pass(), node) if is_main else node

    def _noting(self, node: ast.expr) -> ast.expr:
        key = ast.copy_location(ast.Constant(_place(node)), node)
        return _call("note", node, key, self._inside(node))

    def _noting_calls(self, node: Any) -> Any:
        return self._noting(node) if isinstance(node, ast.Call) else self._inside(node)

    def _inside(self, node: Any) -> Any:
        if isinstance(node, ast.AST) and not isinstance(node, (*_OWN_SCOPE, ast.Constant)):
            for name, value in ast.iter_fields(node):
                many = isinstance(value, list)
                setattr(node, name, list(map(self._noting_calls, value)) if many else self._noting_calls(value))
        return node


def _place(node: ast.expr) -> str:
    return f"{node.lineno}:{node.col_offset}:{node.end_lineno}:{node.end_col_offset}"


def _call(method: str, at: ast.expr | ast.stmt, *arguments: ast.expr) -> ast.expr:
    function = ast.copy_location(ast.Name(f"__redraft_{method}__", ast.Load()), at)
    return ast.copy_location(ast.Call(function, list(arguments), []), at)


def _sides(test: ast.expr) -> list[ast.expr]:
    return [test.left, test.comparators[0]] if isinstance(test, ast.Compare) and len(test.ops) == 1 else []


def _looks_expected(side: ast.expr) -> tuple[bool, bool]:
    kinds = {type(node) for node in ast.walk(side)}
    return ast.Call not in kinds, ast.Name not in kinds
