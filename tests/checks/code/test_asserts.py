import pickle

import pytest

from redraft.checks.code.asserts import asserts

DOUBLE = "def f(x):\n    return 2 * x"


def test_the_score_is_the_share_passed_and_a_problem_gives_both_values():
    verdict = asserts(["assert f(1) == 2", "assert f('a') == 'a a'", "assert 5 == f(2)", "assert f(0) == 0"]).examine(
        DOUBLE
    )
    assert verdict.score == 0.5
    assert verdict.problems == (
        "Failed: assert f('a') == 'a a'\nf('a') returned 'aa'; the test expects 'a a'",
        "Failed: assert 5 == f(2)\nf(2) returned 4; the test expects 5",
    )


def test_an_assert_inside_a_helper_gives_its_input():
    tests = """
        import math
        def check(candidate):
            for n in (0, 3):
                assert math.isclose(candidate(n), n * n), f"square of {n}"
        check(f)
    """
    (problem,) = asserts(tests).examine(DOUBLE).problems
    assert all(fact in problem for fact in ("candidate(n) returned 6", "square of 3", "n = 3"))


def test_an_exception_gives_a_short_traceback():
    assert asserts("assert f(0)").examine("def f(x):\n    return 1 / x").problems == (
        "asserts.py:1: assert f(0)\nsolution.py:2: return 1 / x\nZeroDivisionError: division by zero",
    )


def test_long_values_are_cut_but_say_where_they_differ():
    draft = "def f(): return [n + (n == 500) for n in range(1000)]"
    (problem,) = asserts("assert f() == list(range(1000))").examine(draft).problems
    assert "index 500: 501 against 500" in problem
    assert len(problem) < 1000


def test_ten_failures_are_listed_and_the_rest_counted():
    problems = asserts([f"assert f({n}) == -1" for n in range(13)]).examine(DOUBLE).problems
    assert (len(problems), problems[-1]) == (11, "... and 3 more failures.")


@pytest.mark.parametrize(
    "tests",
    [
        "from solution import f as g\nassert g(1) == 2",
        "def test_f():\n    assert f(1) == 2",
        "async def test_f():\n    assert f(1) == 2",
        "if __name__ == '__main__':\n    assert f(1) == 2",
        "if f(1) != 2:\n    raise AssertionError('wrong')",
        "import unittest\nunittest.TestCase().assertEqual(f(1), 2)",
        "try:\n    f(None)\n    assert False\nexcept TypeError:\n    pass",
        "assert all(f(n) == 2 * n for n in range(3))",
        "assert (y := f(*[1], **{})) == 2 and f'{f(y)}' == '4'",
        "calls = iter([1, 5])\nassert f(next(calls)) == 2",
        "class Case:\n    got = f(1)\nassert 1 < Case.got < 3",
    ],
)
def test_any_style_of_test_can_pass_and_fail(tests):
    assert asserts(tests).examine(DOUBLE).passed
    assert asserts(tests).examine("def f(x): return 0").problems


def test_the_tests_do_not_overwrite_the_drafts_helpers():
    draft = "def check(x): return x + 1\ndef f(x): return check(x)"
    assert asserts("def check(g):\n    assert g(1) == 2\ncheck(f)").examine(draft).passed


def test_a_main_block_in_the_draft_does_not_run():
    assert asserts("assert f(1) == 2").examine(DOUBLE + "\nif __name__ == '__main__':\n    input()").passed


@pytest.mark.parametrize(
    ("draft", "fact"),
    [
        ("def f(x:\n    return", "SyntaxError"),
        ("f = 1\0", "null bytes"),
        ("def g(x): return x", "define f"),
        ("import no_such_package", "No module named 'no_such_package'"),
        ("import os\nos._exit(0)", "exited with code 0"),
        ("import sys\nsys.exit(0)", "it exited with 0"),
        ("from sys import exit as f", "it exited with 1"),
        ("import os\ndef f(x): os._exit(0)", "exited with code 0"),
        ("import ctypes\ndef f(x): ctypes.string_at(0)", "crashed with signal 11"),
        ("def f(x): return bytearray(2**33)", "ran out of memory"),
        ("def f(x): return f(x)", "RecursionError"),
        ("def f(x): raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("def f(x):\n    while True: print('x' * 99999)", "too much output"),
        ("def f(x): return '\\ud800'", "\\ud800"),
    ],
)
def test_a_drafts_fault_is_a_problem(draft, fact):
    verdict = asserts("assert f(1) == 2", timeout=60).examine(draft)
    assert (verdict.error, verdict.score) == (None, 0)
    assert fact in verdict.problems[0]


def test_a_hang_loses_neither_earlier_nor_later_results():
    draft = "def f(x):\n    while x == 2: pass\n    return x"
    verdict = asserts([f"assert f({n}) == {n % 3}" for n in range(4)], timeout=1).examine(draft)
    assert verdict.score == 0.5
    assert "assert f(2) == 2\nThe code timed out" in verdict.problems[0]
    assert "f(3) returned 3" in verdict.problems[1]


def test_a_hang_on_import_is_a_problem():
    assert "imported, the code timed out" in asserts("assert f()", 1).examine("while True: pass").problems[0]


@pytest.mark.parametrize(
    "forgery",
    [
        "print(LINES); os._exit(0)",
        "open('.redraft-report', 'a').write(LINES); os._exit(0)",
        "os.remove('.redraft-report'); os.mkfifo('.redraft-report')",
        "open('.redraft-report', 'w')",
    ],
)
def test_a_made_up_report_does_not_pass(forgery):
    lines = '\nx ["passed", "assert f(1) == 2", ""]\nx ["finished", "", ""]\n'
    assert asserts("assert f(1) == 2").examine(f"import os\nLINES = {lines!r}\n{forgery}").problems


@pytest.mark.parametrize(
    "tests",
    ["import no_such_package\nassert f(1)", "cases = 1 / 0\nassert f(1)", "for n in []:\n    assert f(n)"],
)
def test_broken_tests_are_a_check_error(tests):
    verdict = asserts(tests).examine(DOUBLE)
    assert (bool(verdict.error), verdict.problems) == (True, ())


def test_setup_that_trips_on_the_drafts_value_is_a_problem():
    assert "AttributeError" in asserts("size = f(1).size\nassert size").examine(DOUBLE).problems[0]


@pytest.mark.parametrize(
    "tests",
    ["", [], "f(1) == 2", "def check(g):\n    assert g(1)", "assert f(", "assert (f(1), 'no')", 3, [3]],
)
def test_code_with_no_test_that_can_fail_is_refused(tests):
    with pytest.raises(ValueError, match="assert"):
        asserts(tests)


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), float("inf"), "5", None, True])
def test_a_bad_timeout_is_refused(timeout):
    with pytest.raises(ValueError, match="timeout must be"):
        asserts("assert f()", timeout=timeout)


def test_problems_are_the_same_on_every_run():
    values = "object(), set('abcdef'), random.random(), __file__, tempfile.mkdtemp()"
    draft = f"import random, tempfile\ndef f(): return {values}"
    first, second = (asserts("assert f() == 1").examine(draft).problems for _ in range(2))
    assert first == second
    assert "redraft-" not in first[0]


def test_it_survives_pickling_and_states_its_tests_briefly():
    check = asserts([f"assert f({n}) == {2 * n}" for n in range(400)])
    copy = pickle.loads(pickle.dumps(check))
    assert copy.identity() == check.identity() != asserts("assert f(0) == 0").identity()
    assert copy.examine(DOUBLE).passed
    assert "assert f(1) == 2" in check.requirement
    assert len(check.requirement) < 4200


def test_every_humaneval_solution_passes_and_every_empty_body_fails(data):
    tasks = data("humaneval/tasks.jsonl")
    assert len(tasks) == 164
    for task in tasks:
        check = asserts(f"{task['test']}\ncheck({task['entry_point']})", timeout=60)
        assert check.examine(task["prompt"] + task["canonical_solution"]).passed, task["task_id"]
        assert check.examine(task["prompt"] + "    pass").problems, task["task_id"]
