"""Works out which module the tests are about."""

import ast
import re
import sys
from collections.abc import Collection, Iterable
from importlib.machinery import PathFinder

from redraft.checks.code.pytest.layout import Layout
from redraft.forms.python.syntax import parsed


def is_used(module: str, source: str) -> bool:
    """Whether the source imports the module, or names it or its file in a string. A comment is no use."""
    last = module.rpartition(".")[2]
    if not re.search(rf"\b{last}\b", source):
        return False
    if not (tree := parsed(source)):  # pytest will say what is wrong with it.
        return True
    named = re.compile(rf"^([\w.]*\.)?{last}(\.[\w.]+)?$|\b{last}\.py\b|(import|-m) {re.escape(module)}\b")
    for node in ast.walk(tree):
        if isinstance(node, ast.alias | ast.ImportFrom):
            name = node.name if isinstance(node, ast.alias) else node.module or ""
            if last in name.split("."):
                return True
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and named.search(node.value):
            return True
    return False


def likely_module(layout: Layout, test_sources: Iterable[str]) -> str | None:
    """The import that the test file is named after, or else the only one that is missing or empty."""
    imported = {name for source in test_sources for name in _imports(source)}
    subject = layout.tests.stem.removeprefix("test_").removesuffix("_test")
    namesakes = [name for name in imported if name.rpartition(".")[2] == subject]
    candidates = namesakes or [name for name in imported if _is_unwritten(name, layout)]
    return candidates[0] if len(candidates) == 1 else None


def _imports(source: str) -> Collection[str]:
    names = set()
    for node in ast.walk(tree) if (tree := parsed(source)) else ():
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name for name in names if name.partition(".")[0] not in sys.stdlib_module_names}


def _is_unwritten(name: str, layout: Layout) -> bool:
    for path in (folder.joinpath(*name.split(".")) for folder in layout.import_folders):
        if path.with_suffix(".py").is_file():
            return path.with_suffix(".py").stat().st_size == 0  # As the shell's `>` leaves it.
        if path.is_dir():
            return False
    top = name.partition(".")[0]
    in_project = any((folder / top).is_dir() for folder in layout.import_folders)
    return in_project or not (top in sys.modules or PathFinder.find_spec(top))
