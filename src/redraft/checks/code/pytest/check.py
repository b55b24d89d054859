"""Runs the user's pytest tests with the draft in the place of one module."""

import keyword
import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from redraft.checks.code.base import stated, write_source
from redraft.checks.code.pytest.layout import Layout, layout_of
from redraft.checks.code.pytest.module import is_used, likely_module
from redraft.checks.code.suite import TestsCheck
from redraft.checks.recipe import builtin
from redraft.core.check import Check
from redraft.forms.python import PythonForm
from redraft.sandbox.choice import Choice


@builtin
def pytest(
    path: str | os.PathLike[str], module: str = "solution", timeout: float = 60, sandbox: Choice = "auto"
) -> Check:
    """The draft is a Python module that passes your pytest tests.

    Args:
        path: A test file, a folder of tests, or one test as "file.py::test_name".
        module: The name under which the tests import the draft. If they never import "solution", it is
            worked out from their imports.
        timeout: Seconds for all the tests together.
        sandbox: "auto" confines the code, "none" runs it with your own rights, and a `Sandbox` is your own.

    Example:
        checks.pytest("tests/test_slug.py", module="app.slug")
    """
    if not isinstance(path, str | os.PathLike) or not str(path):
        raise ValueError(f"pytest takes the path of a test file or a folder, not {path!r}.")
    if not isinstance(module, str) or module.endswith(".py") or not all(map(_is_name, module.split("."))):
        raise ValueError(f'module must be a name to import, such as "solution" or "app.slug", not {module!r}.')
    file, _, node = str(path).partition("::")
    tests = Path(os.path.abspath(Path(file).expanduser()))  # noqa: PTH100 - a linked test keeps its neighbours
    if not (tests.is_dir() or (tests.is_file() and tests.suffix == ".py")):
        raise ValueError(f"{file} is not a Python test file or a folder. Check the path.")
    try:
        return Pytest(tests.parent.resolve() / tests.name, node, module, timeout, sandbox)
    except OSError as error:
        raise ValueError(f"Cannot read {error.filename}: {error.strerror}.") from None


class Pytest(TestsCheck):
    name = "pytest"
    runner = "run_pytest"

    def __init__(self, tests: Path, node: str, module: str, timeout: float, sandbox: Choice) -> None:
        super().__init__(timeout, sandbox)
        self.node = node
        self.layout = layout_of(tests, module)
        test_sources, sources = _sources(self.layout)
        if not any(source.strip() for source in test_sources):
            raise ValueError(f"{tests} holds no tests. pytest looks for them in files named test_*.py.")
        if not any(is_used(module, source) for source in sources):
            if module != "solution" or not (likely := likely_module(self.layout, test_sources)):
                raise ValueError(
                    f"The tests in {tests} never import {module}, so they would not test the draft. "
                    "Import it there, or name the module that they do import with module=."
                )
            module, self.layout = likely, layout_of(tests, likely)
        self.module = module
        shown = "\n\n".join(sorted(test_sources, key=lambda source: not is_used(module, source)))
        self.form = PythonForm(frozenset(re.findall(r"\w+", shown)))
        self.requirement = (
            f"Reply with the complete Python module `{module}`, in one block and without the tests. "
            f"It must pass these pytest tests:\n{stated(shown)}"
        )

    def prepare(self) -> None:
        super().prepare()
        if isinstance(self.sandbox, str) and not find_spec("pytest"):
            raise ValueError("The pytest check needs pytest. Run: pip install pytest")

    def identity(self) -> tuple[Any, ...]:
        return (self.module, self._target(), self.layout.selection().fingerprint())

    def lay_out(self, draft: str, folder: Path) -> tuple[dict[str, Any], list[Path]]:
        selection = self.layout.selection()
        selection.add_imports_of(draft)
        linked = selection.copy_to(folder)
        write_source(folder / self._relative(self.layout.draft), draft)
        (folder / self._relative(self.layout.home)).mkdir(parents=True, exist_ok=True)
        if not self.layout.config:  # Or pytest would look for one above the scratch folder.
            write_source(folder / "pytest.ini", "[pytest]")
        job = {
            "target": self._target(),
            "home": self._relative(self.layout.home),
            "module": self.module,
            "draft": self._relative(self.layout.draft),
            "import_folders": [self._relative(path) for path in self.layout.import_folders],
        }
        return job, linked

    def _target(self) -> str:
        return self._relative(self.layout.tests) + (f"::{self.node}" if self.node else "")

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.layout.root).as_posix()


def _is_name(part: str) -> bool:
    return part.isidentifier() and not keyword.iskeyword(part)


def _sources(layout: Layout) -> tuple[list[str], list[str]]:
    """Of the test files, and of every module that they need."""
    selection = layout.selection()
    modules = (file for file in selection.files if file.suffix == ".py")
    sources = {file: file.read_text(encoding="utf-8-sig", errors="replace") for file in modules}
    return [sources.get(file, "") for file in layout.test_files(selection)], list(sources.values())
