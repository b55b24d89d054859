import json

import pytest

from redraft import Loop, checks
from redraft.testing import ScriptedModel

TOWN = checks.schema({"type": "object", "required": ["town"]})


def is_north(draft):
    return json.loads(draft)["town"] == "Bodo"


@pytest.mark.parametrize("listed", [[TOWN, is_north], [is_north, TOWN]], ids=["schema first", "schema last"])
@pytest.mark.parametrize("wrong", ["Up north", "{}"])
def test_a_crash_on_a_draft_that_the_schema_refused_does_not_count(listed, wrong):
    result = Loop(ScriptedModel(wrong, '{"town": "Bodo"}'), listed).run("Where?")
    assert (result.passed, result.attempts[0].error) == (True, None)


def test_a_crash_on_a_draft_that_fits_the_schema_is_a_check_error():
    assert Loop(ScriptedModel('{"town": 1}'), [TOWN, lambda draft: 1 / 0]).run("Where?").status == "check_error"


@pytest.mark.parametrize("variable", ["OPENAI_API_KEY", "HF_TOKEN", "DB_PASSWORD"])
@pytest.mark.parametrize("error", [RuntimeError, AssertionError])
def test_a_key_that_a_check_quotes_is_masked(variable, error, monkeypatch, folder):
    monkeypatch.setenv(variable, "s3cret-value-123")

    def leaky(draft):
        raise error("The service refused s3cret-value-123")

    worker = ScriptedModel("a", "b")
    result = Loop(worker, leaky, max_attempts=2, journal="j.db").run("Write")
    everywhere = json.dumps([result.to_dict(), worker.prompts]).encode() + (folder / "j.db").read_bytes()
    assert (b"The service refused" in everywhere, b"s3cret" in everywhere) == (True, False)
