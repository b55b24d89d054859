import pytest

from redraft import Loop, checks
from redraft.testing import ScriptedModel


def climbed(check, draft, second):
    """The cheap model writes `draft`. It and the strong one write `second`."""
    strong = ScriptedModel(second, name="strong")
    loop = Loop(
        ScriptedModel(draft, name="cheap"), check, escalate=[strong], confirm=ScriptedModel(second, name="other")
    )
    result = loop.run("Write")
    assert result.attempts[0].passed and result.passed
    return result


def agree(check, draft, second):
    return climbed(check, draft, second).best.model == "cheap"


# The tests, two right drafts, and one that passes the tests but is wrong.
TASKS = {
    "a list of numbers": (
        "assert median([1, 2, 9]) == 2",
        "from statistics import median as m\ndef median(xs): return m(xs)",
        "def median(xs):\n    xs = sorted(xs)\n    return (xs[len(xs) // 2] + xs[(len(xs) - 1) // 2]) / 2",
        "def median(xs): return sorted(xs)[len(xs) // 2]",
    ),
    "a number, in a table": (
        "for n, want in [(1, 1), (10, 1), (11, 2)]:\n    assert pages(n) == want",
        "def pages(n): return -(-n // 10)",
        "import math\ndef pages(n): return math.ceil(n / 10)",
        "def pages(n): return 1 if n <= 10 else 2",
    ),
    "text, through an alias": (
        "def check(f):\n    assert f('the old mill') == 'TOM'\ncheck(initials)",
        "def initials(s): return ''.join(w[0] for w in s.split()).upper()",
        "def initials(s): return ''.join(w.upper()[:1] for w in s.split(' '))",
        "def initials(s): return ''.join(w[0] for w in s.split()[:3]).upper()",
    ),
    "a dict and a keyword, with rounding": (
        "assert round(total({'a': 0.1, 'b': 0.7}, tax=0.25), 6) == 1",
        "def total(d, tax): return sum(d.values()) * (1 + tax)",
        "def total(d, tax): return sum(v + v * tax for v in d.values())",
        "def total(d, tax): return sum(d.values()) * 1.25",
    ),
    "a change in place": (
        "xs = [2, 1]\norder(xs)\nassert xs == [1, 2]",
        "def order(xs): xs.sort()",
        "def order(xs): xs[:] = sorted(xs)",
        "def order(xs): xs.reverse()",
    ),
    "a method that yields": (
        "assert list(Words().unique(['a', 'a', 'b'])) == ['a', 'b']",
        "class Words:\n    def unique(self, xs): yield from dict.fromkeys(xs)",
        "class Words:\n    def unique(self, xs): return [x for i, x in enumerate(xs) if x not in xs[:i]]",
        "class Words:\n    def unique(self, xs): return sorted(set(xs))",
    ),
}


@pytest.mark.parametrize(("tests", "right", "also_right", "wrong"), TASKS.values(), ids=TASKS)
def test_code_agrees_only_if_its_results_on_varied_inputs_do(tests, right, also_right, wrong):
    check = checks.asserts(tests)
    result = climbed(check, right, also_right)
    assert (result.best.model, result.warnings) == ("cheap", ())
    assert not agree(check, wrong, right)


@pytest.mark.parametrize("failure", ["raise ValueError", "raise SystemExit", "while n == 4: pass"])
def test_an_input_on_which_a_draft_raises_or_hangs_is_left_out(failure):
    picky = f"def double(n):\n    if n == 4:\n        {failure}\n    return n * 2"
    result = climbed(checks.asserts("assert double(3) == 6"), picky, "def double(n): return n + n")
    assert (result.best.model, result.warnings) == ("cheap", ())


def test_a_draft_that_crashes_on_every_varied_input_is_not_confirmed():
    crashing = "import os\ndef double(n): return 6 if n == 3 else os._exit(0)"
    assert not agree(checks.asserts("assert double(3) == 6"), crashing, "def double(n): return n + n")


def test_the_inputs_come_from_every_asserts_check_in_any_order():
    listed = [checks.asserts("assert ONE == 1"), checks.asserts("assert double(2) == 4")]
    for order in (listed, listed[::-1]):
        assert not agree(order, "ONE = 1\ndef double(n): return n * n", "ONE = 1\ndef double(n): return n + n")


def test_where_no_input_can_be_varied_both_passing_is_enough_and_the_result_says_so():
    result = climbed(checks.asserts("assert one() == 1"), "def one(): return 1", "def one(): return 2 - 1")
    assert result.best.model == "cheap"
    assert "No input could be varied" in result.warnings[0]


@pytest.mark.parametrize(
    ("other", "agreed"),
    [('{"b": [true], "a": 1.0}', True), ('{"a": 1, "b": [1]}', False), ('{"a": 1, "b": [true], "c": null}', False)],
)
def test_json_agrees_if_the_values_are_equal(other, agreed):
    assert agree(checks.schema(True), '{"a": 1, "b": [true]}', other) == agreed


@pytest.mark.parametrize(
    ("other", "agreed"),
    [
        ("SELECT id * 1.0 AS n FROM orders", True),
        ("SELECT id FROM orders ORDER BY id", False),
        ("SELECT id FROM orders UNION ALL SELECT 1", False),
    ],
)
def test_sql_agrees_if_the_rows_are_equal(shop, other, agreed):
    assert agree(checks.sql(shop), "SELECT id FROM orders ORDER BY town", other) == agreed
