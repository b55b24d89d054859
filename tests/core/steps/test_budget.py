import asyncio
import threading

import pytest

from redraft import Budget, Loop, Model, ModelError, checks
from redraft.testing import ScriptedModel, reject
from tests.server import Fail, Say, Silence

NEVER = [lambda draft: "not yet"]


def greedy(request):
    """Bills as much as a server could: a token for each byte, and all of max_tokens."""
    usage = (len(request.text.encode()), request.body["max_tokens"])
    return Say(reject("weak") if request.is_judge else f"draft {len(request.text)}", usage=usage)


def test_calls_budget_covers_workers_judges_reflections_and_re_asks():
    model = ScriptedModel("one", "garbled", reject("x"), "note", "two", "never asked")
    result = Loop(model, ["Is good"], strategy="reflexion", budget=Budget(calls=5)).run("Write")
    assert (result.status, len(model.prompts), result.output) == ("over_budget", 5, "one")
    assert [attempt.draft for attempt in result.attempts] == ["one", "two"]


@pytest.mark.parametrize("usd", [0.0001, 0.002, 0.05, 0.11, 0.3])
@pytest.mark.parametrize("max_tokens", [None, 500])
def test_dollar_cap_is_never_passed(server, usd, max_tokens):
    server.script(greedy)
    model = Model("openai:m", price=(3, 15), max_tokens=max_tokens)
    result = Loop(model, ["Is good"], max_attempts=99, min_attempts=99, budget=Budget(usd=usd)).run("Écris 日本語")
    assert result.status == "over_budget"
    assert result.usage.cost <= usd
    assert result.usage.calls == len(server.requests)


def test_small_token_budget_shortens_the_reply_instead_of_refusing_it(server):
    server.script(greedy)
    result = Loop("openai:m", NEVER, budget=Budget(tokens=300)).run("Write")
    assert (result.status, result.output) == ("over_budget", "draft 5")
    assert 250 < result.usage.input_tokens + result.usage.output_tokens <= 300


def test_server_that_reports_no_usage_is_charged_the_worst_case(server):
    server.script(lambda request: Say(str(len(server.requests)), usage=None))
    model = Model("openai:m", price=(0, 1000), max_tokens=100)
    result = Loop(model, NEVER, max_attempts=9, budget=Budget(usd=0.25)).run("Write")
    assert (result.status, len(server.requests), result.usage.cost) == ("over_budget", 2, None)


def test_refused_request_is_not_charged(server, short_waits):
    server.script(Fail(500), Fail(500), "ok")
    assert Loop("openai:m", [checks.contains("ok")], budget=Budget(calls=1)).run("Write").passed


def test_call_that_timed_out_keeps_its_reservation_after_a_resume(server, tmp_path):
    server.script("warm", Silence(), "ok")
    Loop("openai:m", NEVER, max_attempts=1).run("Write")  # So that no import counts against the timeout.
    model = Model("openai:m", price=(0, 1000), max_tokens=100, timeout=1)
    loop = Loop(model, [checks.contains("ok")], budget=Budget(usd=0.15), journal=tmp_path / "j.db")
    with pytest.raises(ModelError):
        loop.run("Write", run_id="r")
    assert (loop.run("Write", run_id="r").status, len(server.requests)) == ("over_budget", 2)


@pytest.mark.parametrize("asynchronous", [False, True])
def test_seconds_budget_ends_a_call_that_hangs(asynchronous):
    released = threading.Event()

    def blocks(prompt):
        return released.wait() if "<draft>" in prompt else "first"

    async def waits(prompt):
        return await asyncio.Event().wait() if "<draft>" in prompt else "first"

    result = Loop(waits if asynchronous else blocks, NEVER, budget=Budget(seconds=1)).run("Write")
    released.set()
    assert (result.status, result.output) == ("over_budget", "first")


@pytest.mark.parametrize(
    ("options", "budget"),
    [
        ({"worker": "openai:nobody-knows-this"}, Budget(usd=1)),
        ({"worker": "openai:gpt-4o", "judge": "openai:nobody-knows-this"}, Budget(usd=1)),
        ({"worker": str.upper}, Budget(usd=1)),
        ({"worker": str.upper}, Budget(tokens=100)),
    ],
)
def test_budget_that_cannot_be_kept_is_refused_before_any_call(server, options, budget):
    with pytest.raises(ValueError, match="--price"):
        Loop(**options, checks=["Is good"], budget=budget).run("Write")
    assert server.requests == []


@pytest.mark.parametrize("limits", [{"usd": -1}, {"usd": float("nan")}, {"usd": "1"}, {"calls": 1.5}, {"seconds": -1}])
def test_senseless_budget_is_refused(limits):
    with pytest.raises(ValueError):
        Budget(**limits)
