import pytest

from redraft import Loop, checks, evaluate, run_batch
from redraft.testing import ScriptedModel


def test_a_function_gets_only_values_that_the_schema_passed():
    seen = []

    def is_small(draft, *, value):
        seen.append(value)
        return max(value) < 5

    result = Loop(ScriptedModel("no JSON", '["a"]', "[1]"), [is_small, checks.schema(set[int])]).run("Write")
    assert (result.passed, seen) == (True, [{1}])


def test_with_no_schema_the_value_is_plain_json():
    def has_town(draft, *, value):
        return "town" in value

    assert evaluate('{"town": "Bodo"}', [has_town]).passed
    assert "not valid JSON" in evaluate("town", [has_town]).problems[0]


def test_an_argument_with_a_default_is_left_alone():
    assert evaluate("text", [lambda draft, *, value=3, row=4: (value, row) == (3, 4)]).passed


def test_a_keyword_that_cannot_be_given_is_refused():
    with pytest.raises(ValueError, match="value and row"):
        checks.custom(lambda draft, *, limit: True)


def test_a_function_sees_its_row():
    loop = Loop(lambda prompt: "Bodo", [lambda draft, *, row: draft == row["town"]], max_attempts=1)
    assert [row.passed for row in run_batch(loop, [{"town": "Bodo"}, {"town": "Oslo"}], task="Name {town}")] == [
        True,
        False,
    ]


def test_custom_states_its_requirement_and_has_its_name():
    prompts = []
    check = checks.custom(lambda draft: "Total" in draft, "End with the total.", name="total")
    result = Loop(lambda prompt: prompts.append(prompt) or "Total 7", [check]).run("Write")
    assert "- End with the total." in prompts[0]
    assert result.attempts[0].verdicts[0].check == "total"
