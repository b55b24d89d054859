import email.utils
import socket
import time

import pytest

from redraft import Loop, Model, ModelError, checks
from tests.server import Fail, Raw, Say, Silence, openai_completion

BOTH = pytest.mark.parametrize("name", ["openai:m", "anthropic:m"])
STREAMED_OR_NOT = pytest.mark.parametrize("on_event", [None, lambda event: None], ids=["whole", "streamed"])


def run(model, **options):
    return Loop(model, [checks.contains("ok")], **{"max_attempts": 1} | options).run("Write")


@pytest.fixture
def waits(monkeypatch):
    """The waits that were asked for, none of which is slept."""
    from redraft.core.steps import calls as backend

    asked, decide = [], backend._wait_after
    monkeypatch.setattr(backend, "_wait_after", lambda failure, tries: asked.append(decide(failure, tries)) or 0)
    return asked


@BOTH
@STREAMED_OR_NOT
@pytest.mark.parametrize("status", [408, 409, 429, 500, 503, 529])
def test_passing_fault_is_retried(server, waits, name, status, on_event):
    server.script(Fail(status), "ok")
    result = run(name, on_event=on_event)
    assert (result.passed, len(server.requests), result.usage.calls) == (True, 2, 1)


@BOTH
def test_retries_are_bounded_and_in_one_layer(server, waits, name):
    server.script(Fail(500))
    with pytest.raises(ModelError, match="500.*Gave up after 4 tries"):
        run(name)
    assert len(server.requests) == 4
    assert waits == sorted(waits)


@pytest.mark.parametrize(
    ("headers", "low", "high"),
    [
        ({"Retry-After": "7"}, 7, 7),
        ({"Retry-After": "0.25"}, 0.25, 0.25),
        ({"Retry-After": "7", "retry-after-ms": "1500"}, 1.5, 1.5),
        ({"Retry-After": "soon"}, 0.3, 0.5),
        ({"Retry-After": lambda: email.utils.formatdate(time.time() + 100, usegmt=True)}, 50, 100),
    ],
)
def test_wait_is_the_one_that_the_server_asks_for(server, waits, headers, low, high):
    server.script(Fail(429, headers={name: v() if callable(v) else v for name, v in headers.items()}), "ok")
    assert run("openai:m").passed
    assert low <= waits[0] <= high


def test_retry_after_is_really_waited_for(server):
    arrivals = []
    server.script(
        lambda _: arrivals.append(time.monotonic()) or Fail(429, headers={"retry-after-ms": "200"}),
        lambda _: arrivals.append(time.monotonic()) or "ok",
    )
    run("openai:m")
    assert arrivals[1] - arrivals[0] >= 0.2


@BOTH
@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (Fail(429, "You exceeded your quota", "insufficient_quota"), "Add credit"),
        (Fail(429, headers={"Retry-After": "86400"}), "wait of 86400 s"),
        (Fail(401), "_API_KEY"),
        (Fail(403), "_API_KEY"),
        (Fail(404, "No such model"), "Check the model's name"),
        (Fail(400, "Bad temperature"), "Bad temperature"),
        (Fail(413), "too long"),
        (Fail(500, "Too big", "exceed_context_size_error"), "too long"),
        (Raw("<html>A login page</html>"), "no usable reply"),
    ],
)
def test_lasting_fault_takes_one_request_and_says_what_to_do(server, name, fault, advice):
    server.script(fault)
    with pytest.raises(ModelError, match=advice) as raised:
        run(name)
    assert len(server.requests) == 1
    assert len(str(raised.value)) < 400


def test_key_that_the_server_echoes_is_not_repeated(server):
    server.script(Fail(401, "Incorrect key: sk-test-openai-key"))
    with pytest.raises(ModelError) as raised:
        run("openai:m")
    assert "sk-test" not in str(raised.value)
    assert "sk-secret" not in repr(Model("openai:m", api_key="sk-secret"))


@BOTH
@STREAMED_OR_NOT
def test_silent_server_is_given_up_at_the_timeout(server, name, on_event):
    server.script("ok", Silence())
    run(name)  # So that no import counts against the timeout.
    with pytest.raises(ModelError, match="silent for 1 s.*--timeout"):
        run(Model(name, timeout=1), on_event=on_event)
    assert len(server.requests) == 2


@BOTH
def test_dead_server_is_named_without_its_password(waits, name):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}/v1"
        with pytest.raises(ModelError, match=f"Cannot reach {name} at http://{address}. Check that the server"):
            run(Model(name, base_url=f"http://me:hunter2@{address}"))


@pytest.mark.parametrize(
    ("name", "variable"),
    [("openai:m", "OPENAI_API_KEY"), ("anthropic:m", "ANTHROPIC_API_KEY"), ("deepseek:m", "DEEPSEEK_API_KEY")],
)
def test_missing_key_of_the_judge_is_named_before_any_draft_is_paid_for(name, variable):
    with pytest.raises(ModelError, match=variable):
        Loop(lambda prompt: pytest.fail("called"), ["Is good"], judge=name).run("Write")


@pytest.mark.parametrize(
    ("name", "advice"),
    [("claude-x", "anthropic:claude-x"), ("opnai:m", "no provider 'opnai'"), ("openai:", "provider:model")],
)
def test_wrong_model_name_says_how_to_write_it(name, advice):
    with pytest.raises(ValueError, match=advice):
        run(name)


def test_judge_whose_server_always_fails_is_a_check_error(server, waits):
    server.script("a draft", Fail(500))
    result = Loop("openai:m", ["Is good"]).run("Write")
    assert (result.status, result.output, len(server.requests)) == ("check_error", "a draft", 5)


@BOTH
@STREAMED_OR_NOT
@pytest.mark.parametrize(
    ("reply", "finish"),
    [
        (Say("ok", "length"), "cut_off"),
        (Say(None, "length"), "cut_off"),
        (Say(refusal="ok, no"), "refused"),
        (Say(None), "empty"),
    ],
)
def test_unfinished_reply_never_passes(server, name, reply, finish, on_event):
    server.script(reply)
    result = run(name, on_event=on_event)
    assert (result.passed, result.best.finish) == (False, finish)


@BOTH
@STREAMED_OR_NOT
@pytest.mark.parametrize("reason", ["error", "schema_enforcement_failed"])
def test_unknown_finish_reason_is_not_a_finished_draft(server, name, reason, on_event):
    server.script(Say("ok", reason))
    result = run(name, on_event=on_event)
    assert (result.passed, result.best.finish) == (False, "cut_off")


@BOTH
def test_stream_that_breaks_off_is_not_taken_for_a_draft(server, waits, name):
    server.script(Say("ok but then", breaks_off=True), "ok in full")
    events = list(Loop(name, [checks.contains("ok")]).stream("Write"))
    assert events[-1].result.output == "ok in full"


def test_reply_with_no_choices_is_an_error(server):
    server.script(Raw(openai_completion(Say("ok"), {"model": "m"}) | {"choices": []}))
    with pytest.raises(ModelError, match="no usable reply"):
        run("openai:m")
