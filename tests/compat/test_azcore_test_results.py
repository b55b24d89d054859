import pytest

from redraft.compat import CheckError
from redraft.compat.azcore import Agent, ReflexionAgent
from redraft.testing import ScriptedModel
from tests.compat.received import holds, sent

WRONG = "def double(n):\n    return n * n\n"
RIGHT = "def double(n):\n    return n + n\n"
ASSERTS = "assert double(2) == 4\nassert double(3) == 6\n"


def share_passed(code, test_results):
    return 1.0 if test_results["all_passed"] else test_results["passed"] / test_results["total"]


def execute(code: str) -> str:
    return "Ran"


def results_for(reply, **context):
    seen = []

    def evaluator(code, test_results):
        seen.append(test_results)
        return share_passed(code, test_results)

    ReflexionAgent(Agent(llm=ScriptedModel(reply)), 1, evaluator=evaluator).run("Task", **context)
    return seen[0]


@pytest.mark.parametrize(("own", "context"), [(ASSERTS, {}), ("", {"tests": ASSERTS})])
def test_failing_tests_drive_the_reflection(server, own, context):
    server.script(f"Here:\n```python\n{WRONG}{own}```", "Note", f"```python\n{RIGHT}{own}```")
    reflexion = ReflexionAgent(
        agent=Agent(agent_name="Coder", system_prompt="Write Python", llm="gpt-4o", tools=[execute]),
        max_iterations=5,
        evaluator=share_passed,
        reflection_prompt="Tests: {test_results}\nMessages: {errors}",
    )
    result = reflexion.run("Double a number", **context)
    assert (result.final_output, result.score_history) == ((RIGHT + own).strip(), [0.5, 1.0])
    assert [len(tools or ()) for tools in sent(server, "tools")] == [1, 0, 1]
    assert holds(server.requests[0], "tests")
    assert holds(server.requests[1], "Tests: 1 of 2 passed", "Messages: Failed: assert double(3) == 6", "9")


@pytest.mark.parametrize(
    "tests",
    [
        "n = 2\nassert double(n) == 4\nn = 3\nassert double(n) == 6",
        "if __name__ == '__main__':\n    assert double(2) == 4\n    assert double(3) == 6\n    print('Done')",
        "def test_two():\n    assert double(2) == 4\ndef test_three():\n    assert double(3) == 6",
        "class TestIt:\n    def test_two(self):\n        assert double(2) == 4\n"
        "    def test_three(self):\n        assert double(3) == 6",
        "import unittest\nclass Cases(unittest.TestCase):\n    def setUp(self):\n        self.n = 2\n"
        "    def test_two(self):\n        self.assertEqual(double(self.n), 4)\n"
        "    def test_three(self):\n        self.assertEqual(double(3), 6)\n"
        "if __name__ == '__main__':\n    unittest.main()",
        "import pytest\n@pytest.mark.parametrize('n', [2, 3])\ndef test_it(n):\n    assert double(n) == 2 * n",
        f"```\nAnd its tests:\n```python\nfrom doubling import double\n{ASSERTS}",
    ],
)
def test_each_of_the_drafts_own_tests_counts(tests):
    results = results_for(f"```python\n{WRONG}{tests}\n```")
    assert (results["all_passed"], results["passed"], results["failed"], results["total"]) == (False, 1, 1, 2)
    assert results_for(f"```python\n{RIGHT}{tests}\n```")["all_passed"]


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (RIGHT, "no test"),
        (f"{RIGHT}print(double(2))", "no test"),
        ("def double(n:", "not valid Python"),
        (f"import os\nos._exit(0)\n{RIGHT}{ASSERTS}", "exited"),
        (f"{RIGHT}assert tripel(1) == 3", "tripel"),
    ],
)
def test_draft_with_no_test_that_passes_scores_nothing(reply, why):
    results = results_for(reply)
    assert (results["all_passed"], results["passed"], results["total"] > 0) == (False, 0, True)
    assert why in results["errors"][0]


def test_code_whose_name_starts_with_test_is_not_taken_for_one():
    code = "def test_even(n):\n    return n % 2 == 0\ndef odd(n):\n    return not test_even(n)\nassert odd(3)"
    assert results_for(code) == {"all_passed": True, "passed": 1, "failed": 0, "total": 1, "errors": []}


def test_given_tests_replace_the_drafts_own_and_may_be_a_pytest_file(folder):
    (folder / "test_it.py").write_text("from solution import double\ndef test_it():\n    assert double(3) == 6\n")
    results = results_for(f"{WRONG}assert double(2) == 4", tests="test_it.py")
    assert (results["passed"], results["total"]) == (0, 1)


def test_given_tests_that_are_broken_are_an_error():
    with pytest.raises(CheckError, match="tests are broken"):
        results_for(RIGHT, tests="import no_such_module\nassert double(1) == 2")


def test_judge_is_told_how_the_given_tests_went():
    model = ScriptedModel(WRONG, "Score: 2/10")
    assert ReflexionAgent(Agent(llm=model), 1, tests=ASSERTS).run("Task").final_score == 0.2
    assert "double(3) == 6" in model.prompts[1]
