"""`sandbox="none"`, the user's own sandbox, and the refusal where `auto` cannot work."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from redraft.checks.code.asserts import asserts
from redraft.checks.code.command import command
from redraft.checks.code.lint import lint
from redraft.checks.code.pytest.check import pytest as pytest_check
from redraft.sandbox import Outcome, choice
from redraft.sandbox.unconfined import Unconfined


class Recording:
    def __init__(self):
        self.folders = []

    def run(self, argv, folder, *, timeout, readable):
        self.folders.append(folder)
        done = subprocess.run(argv, cwd=folder, timeout=timeout, capture_output=True, text=True)
        return Outcome(done.returncode, done.stdout + done.stderr)


def all_four(tmp_path, sandbox):
    (tmp_path / "test_f.py").write_text("from solution import f\ndef test_f(): assert f() == 1")
    return [
        asserts("assert f() == 1", sandbox=sandbox),
        pytest_check(tmp_path / "test_f.py", sandbox=sandbox),
        command("python {file}", sandbox=sandbox),
        lint(sandbox=sandbox),
    ]


def test_all_four_checks_run_through_the_users_sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    sandbox = Recording()
    for check in all_four(tmp_path, sandbox):
        assert check.examine("def f():\n    return 1").passed
        assert check.examine("def f():\n    return missing\n\n\nf()").problems
    assert len(set(sandbox.folders)) == 8
    assert not any(map(Path.exists, sandbox.folders))


def test_a_sandbox_that_returns_the_wrong_thing_is_told_what_to_return():
    class Careless:
        def run(self, argv, folder, *, timeout, readable):
            return 0

    with pytest.raises(TypeError, match="must return a redraft.sandbox.Outcome"):
        command("python {file}", sandbox=Careless()).examine("pass")


def test_a_sandbox_that_runs_nothing_is_a_check_error():
    class Down:
        async def run(self, argv, folder, *, timeout, readable):
            return Outcome(0, "cannot reach the daemon")

    assert "cannot reach the daemon" in asserts("assert f()", sandbox=Down()).examine("f = int").error


def test_auto_never_falls_back(tmp_path, monkeypatch):
    monkeypatch.setattr(choice, "why_unavailable", lambda: "it needs Linux")
    for check in all_four(tmp_path, "auto"):
        for use in (check.prepare, lambda check=check: check.examine("pass")):
            with pytest.raises(ValueError, match='it needs Linux.*sandbox="none".*--no-sandbox'):
                use()


@pytest.mark.parametrize("sandbox", ["docker", None, False, Recording])
def test_anything_else_is_refused(sandbox):
    with pytest.raises(ValueError, match='sandbox must be "auto", "none" or an object'):
        asserts("assert f()", sandbox=sandbox)


def test_none_keeps_the_folder_and_the_clean_environment(folder, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "hunter2")
    argv = [sys.executable, "-c", "import os; print(os.getcwd(), os.environ.get('SOME_TOKEN'))"]
    assert Unconfined().run(argv, folder, timeout=60, readable=()).output.split() == [str(folder), "None"]


@pytest.mark.parametrize(("body", "timeout", "limit"), [("pass", 0.3, "time"), ("print('x' * 99999)", 60, "output")])
def test_none_keeps_the_limits_on_time_and_output(folder, body, timeout, limit):
    argv = [sys.executable, "-c", f"while True: {body}"]
    assert Unconfined().run(argv, folder, timeout=timeout, readable=()).limit == limit


def test_none_uses_nothing_that_only_unix_has():
    code = """
import asyncio, os, subprocess, sys, tempfile
sys.modules.update(dict.fromkeys(["resource", "fcntl", "pwd", "ctypes", "redraft.sandbox.confined"]))
for name in ("fork", "killpg", "setsid", "sched_getaffinity", "uname"):
    vars(os).pop(name, None)
from redraft.checks.code.asserts import asserts
from redraft.sandbox import why_unavailable
print(asserts("assert f() == 0", sandbox="none").examine("f = int").passed)
sys.platform = "darwin"
print(why_unavailable())
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, env=os.environ)
    assert printed == "True\nit needs Linux\n"
