import re
import sys

import pytest

from redraft import Verdict, checks, evaluate


@pytest.mark.parametrize("returned", [[], (), "", True, Verdict(), Verdict(score=0.2)])
def test_function_passes(returned):
    assert evaluate("text", [lambda draft: returned]).passed


@pytest.mark.parametrize("returned", [["bad"], "bad", Verdict(["bad"]), Verdict("bad")])
def test_function_gives_problems(returned):
    assert evaluate("text", [lambda draft: returned]).problems == ("bad",)


def test_false_names_the_check_and_what_it_wants():
    def has_total(draft):
        """Ends with a total row."""
        return False

    assert evaluate("text", [has_total]).problems == ("The draft fails the check has_total: Ends with a total row.",)


@pytest.mark.parametrize(
    ("returned", "advice"),
    [(None, "list of problems"), (0.9, "checks.score"), (1, "checks.score"), ({}, "Return"), ([1], "Return")],
)
def test_other_returns_are_check_errors_that_say_what_to_return(returned, advice):
    attempt = evaluate("text", [lambda draft: returned])
    assert (attempt.passed, attempt.problems) == (False, ())
    assert advice in attempt.error


@pytest.mark.parametrize("crash", [lambda draft: 1 / 0, lambda draft: sys.exit(0), lambda draft: next(iter(()))])
def test_crash_is_a_check_error(crash):
    assert evaluate("text", [crash]).error


def test_assertion_is_a_problem_and_an_async_check_gets_the_task():
    async def check(draft, task):
        raise AssertionError(f"{draft} is not {task}")

    assert evaluate("this", [check], task="that").problems == ("this is not that",)


@pytest.mark.parametrize("returned", [float("nan"), 7, None, "0.5"])
def test_score_outside_its_range_is_a_check_error(returned):
    assert evaluate("text", [checks.score(lambda draft: returned, at_least=0.5)]).error


@pytest.mark.parametrize(
    ("check", "draft", "score"),
    [
        (checks.contains("a", "b"), "a b", 1),
        (checks.contains("a", "B"), "a b", 0.5),
        (checks.contains("B", ignore_case=True), "a b", 1),
        (checks.contains("caf\u00e9"), "cafe\u0301", 1),
        (checks.contains("a.c"), "abc", 0),
        (checks.excludes("cat", "dog"), "catalog", 0.5),
        (checks.excludes("cat", whole_words=True), "catalog", 1),
        (checks.regex(r"\d{2}$"), "age 42", 1),
        (checks.regex(re.compile("^B", re.IGNORECASE | re.MULTILINE)), "a\nb", 1),
        (checks.regex("^b"), "a b", 0),
        (checks.words(min=2, max=2), " a\n\tb ", 1),
        (checks.words(max=3), "a b c d", 0.75),
        (checks.words(min=4), "a", 0.25),
    ],
)
def test_text_checks_are_graded(check, draft, score):
    attempt = evaluate(draft, [check])
    assert (attempt.passed, attempt.score) == (score == 1, score)


def test_empty_draft_passes_nothing():
    assert not evaluate(" ", [checks.excludes("x")]).passed


def test_pattern_that_backtracks_for_ever_is_a_check_error(monkeypatch):
    monkeypatch.setattr("redraft.checks.text._REGEX_SECONDS", 0.05)
    assert "Simplify" in evaluate("a" * 80 + "!", [checks.regex("^(a|aa)+$")]).error


@pytest.mark.parametrize(
    "make",
    [
        checks.contains,
        checks.words,
        lambda: checks.contains(""),
        lambda: checks.excludes(["a"]),
        lambda: checks.regex("("),
        lambda: checks.words(min=5, max=2),
        lambda: checks.words(max="many"),
        lambda: checks.score(len, at_least=8),
        lambda: checks.rubric([]),
        lambda: evaluate("text", [checks.words(max="{limit}")]),
    ],
)
def test_senseless_check_is_refused(make):
    with pytest.raises(ValueError):
        make()
