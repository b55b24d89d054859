import subprocess
import sys

import pytest

from redraft import Loop, evaluate
from redraft.checks.code.asserts import asserts
from redraft.checks.code.pytest.check import pytest as pytest_check
from redraft.sandbox import choice

DOUBLE = "def f(x):\n    return 2 * x"
TEST = "from solution import f\ndef test_f():\n    assert f(3) == 6\n"


def scripted(*replies):
    def worker(prompt):
        worker.prompts.append(prompt)
        return replies[len(worker.prompts) - 1]

    worker.prompts = []
    return worker


@pytest.fixture(params=["asserts", "pytest"])
def check(request, project):
    project({"test_f.py": TEST})
    return asserts("assert f(3) == 6") if request.param == "asserts" else pytest_check("test_f.py")


def test_the_worker_hears_the_tests_and_the_real_value_and_the_output_is_bare_code(check, project):
    worker = scripted("def f(x): return x * 41", f"Sorry! Here:\n```python\n{DOUBLE}\n```\nThat doubles it.")
    result = Loop(worker, [check]).run("Write f.")
    assert (result.status, result.output) == ("passed", DOUBLE)
    assert "assert f(3) == 6" in worker.prompts[0]
    assert "123" in worker.prompts[1]
    project({"solution.py": result.output})
    subprocess.run([sys.executable, "-c", "import test_f; test_f.test_f()"], check=True)


def test_a_draft_that_exits_on_import_does_not_pass(check):
    attempt = evaluate("import os\nos._exit(0)", [check])
    assert (attempt.passed, attempt.error, attempt.score) == (False, None, 0)


@pytest.mark.parametrize("tests", ["import solution", TEST + "import no_such_package"])
def test_a_test_file_that_is_empty_or_broken_ends_the_run_with_no_revision(project, tests):
    project({"test_f.py": tests})
    result = Loop(scripted(DOUBLE), [pytest_check("test_f.py")]).run("Write f.")
    assert (result.status, len(result.attempts)) == ("check_error", 1)


def test_the_draft_that_passes_most_tests_is_returned():
    drafts = ["def f(x): return -1", "def f(x): return min(x, 1)", "def f(x): return 0"]
    check = asserts([f"assert f({n}) == {n}" for n in range(3)])
    assert Loop(scripted(*drafts), [check], max_attempts=3).run("Write f.").output == drafts[1]


def test_a_missing_sandbox_is_refused_before_any_call(check, monkeypatch):
    monkeypatch.setattr(choice, "why_unavailable", lambda: "it needs Linux")
    worker = scripted(DOUBLE)
    with pytest.raises(ValueError, match="--no-sandbox"):
        Loop(worker, [check]).run("Write f.")
    assert worker.prompts == []
