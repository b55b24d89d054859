"""The check that runs ruff on Python code, with the user's own settings."""

import contextlib
import itertools
import json
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from redraft.checks.code.base import MOST_PROBLEMS, CodeCheck, capped, ending, relative_to, write_source
from redraft.checks.code.programs import find_program
from redraft.checks.code.project.base import ProjectCheck
from redraft.checks.code.selection import digest
from redraft.checks.recipe import builtin
from redraft.core.check import Check
from redraft.core.prompts.rendering import shorten
from redraft.core.records.verdict import Verdict
from redraft.projects.snapshot import Snapshot
from redraft.sandbox.choice import Choice

_OPTIONS = ("--no-cache", "--no-fix", "--no-fix-only", "--no-force-exclude", "--quiet", "--output-format=json-lines")


@builtin
def lint(timeout: float = 60, sandbox: Choice = "auto") -> Check:
    """The draft is Python in which ruff finds nothing, under the settings of the working folder.

    Args:
        timeout: Seconds that ruff may take.
        sandbox: "auto" confines the code, "none" runs it with your own rights, and a `Sandbox` is your own.

    Example:
        Loop(model, [checks.asserts("assert add(1, 2) == 3"), checks.lint()])
    """
    return Lint(timeout, sandbox)


class Lint(CodeCheck):
    name = "lint"
    requirement = "Reply with complete Python code, in one block, in which the linter ruff finds nothing."

    def __init__(self, timeout: float, sandbox: Choice) -> None:
        super().__init__(timeout, sandbox)
        self.configs = _config_files(Path.cwd())

    def prepare(self) -> None:
        super().prepare()
        _ruff()

    def identity(self) -> tuple[Any, ...]:
        return tuple(map(digest, self.configs))

    def for_project(self, project: Snapshot) -> Check:
        return ProjectLint(self, project)

    def examine(self, draft: str) -> Verdict:
        settings = ["--config", str(self.configs[0])] if self.configs else ["--isolated"]
        with self.folder_for(draft) as folder:
            write_source(folder / "solution.py", draft)
            return _run_ruff(self, [*settings, "solution.py"], folder, self.configs)


class ProjectLint(ProjectCheck):
    requirement = "The linter ruff must find nothing."

    def __init__(self, check: Lint, project: Snapshot) -> None:
        super().__init__(check, project)
        self.configs = _config_files(project.root)

    def identity(self) -> tuple[Any, ...]:
        return tuple(map(digest, self.configs))

    def examine_patch(self, patch: str) -> Verdict:
        # ruff finds settings inside the copy by itself.
        above = [file for file in self.configs[:1] if not file.is_relative_to(self.project.root)]
        with self.folder_for(patch) as root:
            arguments = [*(f"--config={file}" for file in above), "--no-respect-gitignore", "."]
            return _run_ruff(self, arguments, root, self.configs)


def _run_ruff(check: CodeCheck, arguments: Sequence[str], folder: Path, configs: Sequence[Path]) -> Verdict:
    outcome = check.run([_ruff(), "check", *_OPTIONS, *arguments], folder, check.timeout, configs)
    # The last line is empty, or was cut short where there are thousands.
    findings = [json.loads(line) for line in outcome.output.split("\n")[:-1] if line.startswith("{")]
    if outcome.limit or outcome.exit_code not in (0, 1) or (outcome.exit_code and not findings):
        output = shorten(check.scrub(outcome.output, folder), 1500)
        return Verdict(error=f"ruff {ending(outcome, check.timeout)}: {output}")
    on_project = isinstance(check, ProjectCheck)
    problems = capped([_problem(found, folder, on_project) for found in findings], "findings")
    rows = [found["location"]["row"] for found in findings[:MOST_PROBLEMS]]
    return Verdict(problems, lines=() if on_project else [*rows, None][: len(problems)])


def _problem(found: dict[str, Any], folder: Path, on_project: bool) -> str:
    name, row = relative_to(folder, found["filename"]) if on_project else "solution.py", found["location"]["row"]
    source = ""
    with contextlib.suppress(OSError), (folder / name).open(encoding="utf-8", errors="replace") as lines:
        source = next(itertools.islice(lines, row - 1, None), "").strip()[:200]
    place = f"{name}:{row}" if on_project else f"Line {row}"
    return f"{place}: {found['message']} ({found['code'] or 'syntax'})\n{source}".strip()


def _ruff() -> str:
    try:
        from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]

        return str(find_ruff_bin())
    except (ImportError, FileNotFoundError):
        return find_program("ruff")


def _config_files(start: Path) -> tuple[Path, ...]:
    """The nearest settings, then those that they extend."""
    nearby = (
        folder / name for folder in (start, *start.parents) for name in (".ruff.toml", "ruff.toml", "pyproject.toml")
    )
    file = next((file for file in nearby if file.is_file() and _settings(file) is not None), None)
    files: list[Path] = []
    while file and file not in files:
        files.append(file)
        extended = (_settings(file) or {}).get("extend")
        file = (file.parent / Path(extended).expanduser()).resolve() if extended else None
    return tuple(files)


def _settings(file: Path) -> dict[str, Any] | None:
    try:
        tables = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot read ruff's settings in {file}: {error}") from None
    return tables.get("tool", {}).get("ruff") if file.name == "pyproject.toml" else tables
