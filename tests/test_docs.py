"""Every example in the README, the docs and examples/ runs, against a scripted server."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from redraft import Lessons
from redraft.testing import approve
from tests import api_reference, command_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
FILES = {
    "test_slug.py": "from slug import slugify\n\ndef test_spaces():\n    assert slugify('A  b') == 'a-b'\n",
    "style.py": "def house_rule(draft):\n    return True\n",
    "bin/mail": "#!/bin/sh\ncat > /dev/null\n",
}
ANSWERS = {
    "cart.py": "cart.py\n<<<<<<< SEARCH\nprice for\n=======\nprice * quantity for\n>>>>>>> REPLACE",
    "slugify": 'def slugify(text):\n    return "-".join(text.lower().split())',
    "median": "from statistics import median",
    "is_leap": "from calendar import isleap as is_leap",
    "INV-2041": '{"number": "INV-2041", "date": "2026-03-05", "currency": "EUR", "total": 1234.5}',
    "INV-2077": '{"number": "INV-2077", "date": "2026-04-09", "currency": "EUR", "total": 159.6}',
    "JSON Schema": '{"product": "export", "urgent": true}',
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def with_examples(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


def answer(request):
    if request.is_judge or "APPROVED" in request.text:
        return approve()
    return next((reply for cue, reply in ANSWERS.items() if cue in request.text), "CSV export is here.")


@pytest.fixture
def users_folder(folder, server, monkeypatch):
    shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    (folder / "bin/mail").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("REDRAFT_MODEL", "openai:gpt-5.4-mini")
    server.script(answer)
    return folder


@with_examples("python")
def test_python_examples_run(page, users_folder):
    program = "\n".join(blocks(page, "python"))
    if "set_tracer_provider" in program:  # It cannot be undone within a process.
        assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0
    else:
        exec(compile(program, page.name, "exec", dont_inherit=True), {"__name__": "example"})


def command_lines(page):
    return "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()


@pytest.mark.parametrize("page", [page for page in PAGES[1:] if blocks(page, "sh")], ids=lambda page: page.name)
def test_command_examples_run(page, users_folder, cli, monkeypatch):
    monkeypatch.setenv("REDRAFT_MAX_TOKENS", "60")
    for lesson in ("Be brief.", "Name the date.", "Say who to call."):
        Lessons("other").add(lesson)
    for line in command_lines(page):
        program, *words = shlex.split(line.replace("--model local ", "--model local:135M "), comments=True)
        if program == "printf":
            subprocess.run(line, shell=True, check=True)
        elif program != "redraft":  # Installing and the scripts are run by CI.
            assert program in ("pip", "cd", "python", "python3", "source") or (ROOT / program).exists()
        else:
            target = words[-1] if ">" in words else None
            done = cli(*(words[:-2] if target else words))
            expected = (4,) if "--then" in words else (0, 1) if "local:135M" in words else (0,)
            assert done.returncode in expected, (line, done.stderr)
            if target:
                Path(target).write_text(done.stdout)


def test_the_readmes_commands_run_as_written_in_a_clean_clone(folder, server, cli, monkeypatch):
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("__pycache__"))
    server.script(answer)
    printed = {}
    for program, *words in (shlex.split(line, comments=True) for line in command_lines(PAGES[0])):
        if program == "cd":
            monkeypatch.chdir(*words)
        elif program == "redraft":
            done = cli(*words)
            assert done.returncode == 0, done.stderr
            printed[words[0]] = done.stdout
    assert "+    subtotal = sum(price * quantity" in printed["fix"]
    header, *rows = openpyxl.load_workbook("invoices.xlsx").active.values
    assert [row[header.index("value.total")] for row in rows] == [159.6, 1234.5]
    assert all(name in printed["compare"] for name in ("ladder", "confirmed"))


@with_examples("toml")
def test_settings_examples_are_accepted(page, users_folder, cli):
    Path("redraft.toml").write_text(blocks(page, "toml")[0])
    assert cli("run", "Write").returncode == 0


@pytest.mark.parametrize(
    ("name", "arguments", "printed"),
    [
        ("pass_my_tests", ["test_slug.py", "slug.py", "Write slugify(text)"], "Wrote slug.py"),
        ("extract_json", ["tickets.csv"], "passed product='export' urgent=True\n" * 2),
        ("is_it_worth_it", ["tasks.jsonl"], "One draft solved 3 of"),
    ],
)
def test_example_files_run(name, arguments, printed, users_folder, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(ROOT / "examples" / f"{name}.py")
    assert " ".join(printed.split()) in " ".join(capsys.readouterr().out.split())


def test_every_example_file_has_a_test():
    tests = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "tests").rglob("test_*.py"))
    assert [file.name for file in (ROOT / "examples").glob("*.py") if file.stem not in tests] == []


@pytest.mark.parametrize("made", [api_reference, command_reference], ids=["api", "commands"])
def test_generated_reference_is_current(made):
    assert made.PAGE.read_text(encoding="utf-8") == made.reference(), "Run scripts/refresh."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_leads_here(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page == PAGES[0] or page.relative_to(ROOT).as_posix() in PAGES[0].read_text(encoding="utf-8")
