import json

import pytest
from pydantic import BaseModel, Field

from redraft import Loop, checks, evaluate
from redraft.testing import ScriptedModel

ORDER = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "blue"]}, "sizes": {"type": "array", "items": {"type": "integer"}}},
    "required": ["colour"],
}


class Line(BaseModel):
    count: int = Field(ge=1)


class Order(BaseModel):
    name: str
    lines: list[Line]


def test_agrees_with_the_public_test_suite(data):
    def agrees(case):
        try:
            attempt = evaluate(json.dumps(case["data"]), [checks.schema(case["schema"])])
        except ValueError:
            return False
        return attempt.error is None and attempt.passed == case["valid"]

    assert sum(map(agrees, data("json_schema_suite/draft2020-12.jsonl"))) == 1250


def test_every_error_is_given_with_its_path():
    problems = evaluate('{"colour": "green", "sizes": [1, "L"]}', [checks.schema(ORDER)]).problems
    assert problems == ('$.colour: "green" is not one of "red" or "blue"', '$.sizes[1]: "L" is not of type "integer"')
    problems = evaluate('{"lines": [{"count": 0}]}', [checks.schema(Order)]).problems
    assert [problem.partition(":")[0] for problem in problems] == ["$.name", "$.lines[0].count"]


@pytest.mark.parametrize("form", ["%s", "```json\n%s\n```", "```\n%s\n```\nDone!", "See [1] and {this}: %s. Enjoy!"])
def test_output_is_the_json_alone(form):
    result = Loop(ScriptedModel(form % '{"colour": "red"}'), [checks.schema(ORDER)]).run("Write")
    assert (result.output, result.value) == ('{"colour": "red"}', {"colour": "red"})


@pytest.mark.parametrize(
    "draft",
    ['{"a": {"b": 1}, "c": ', '{"a": NaN}', '{"a": 1, "a": 2}', "{'a': {}}", '[{"a": 1}, ', "no JSON", "[" * 100_000],
    ids=lambda draft: draft[:20],
)
def test_broken_json_is_a_problem_and_no_part_of_it_passes(draft):
    assert "not valid JSON" in evaluate(draft, [checks.schema(True)]).problems[0]


def test_draft_that_never_fits_is_returned_unchanged_with_no_value():
    result = Loop(lambda prompt: '{"colour": "green"}', [checks.schema(ORDER)]).run("Write")
    assert (result.output, result.passed, result.value) == ('{"colour": "green"}', False, None)


def test_remote_ref_is_not_fetched(server):
    server.finish_request = lambda *_: server.requests.append("connected")
    attempt = evaluate("1", [checks.schema({"$ref": f"{server.url}/schema.json"})])
    assert "none is fetched" in attempt.error
    assert server.requests == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_schema_file_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "s.json").write_text('{"const":\r\n"café"}', encoding=encoding)
    assert evaluate('"café"', [checks.schema(tmp_path / "s.json")]).passed


@pytest.mark.parametrize(
    "source", [{"type": "strnig"}, {"type": "object", "properties": 3}, [], "missing.json", '{"type": ', dict]
)
def test_wrong_schema_is_refused(source):
    with pytest.raises(ValueError):
        checks.schema(source)
