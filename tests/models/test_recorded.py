"""Replays real exchanges with the providers through `Loop`."""

import re
from typing import NamedTuple

import pytest
from genai_prices import Usage, calc_price

from redraft import Loop, Model, ModelError, checks
from tests.server import Raw

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

RESPONSES = "openai-responses"
THINKING, CACHE = "openai_responses_thinking_with_modified_history", "openai_responses_prompt_cache_e2e"
SIGNED = "google_streaming_tool_call_thought_signature"


class Answer(NamedTuple):
    draft: str
    """A pattern for all of it."""
    read: int
    written: int
    reasoning: int = 0
    cached: int = 0
    stored: int = 0
    finish: str = "whole"


class Error(NamedTuple):
    message: str
    tries: int = 1
    fatal: bool = False


# An exchange's name, its turns that make one run, the provider, and what the recorded bodies say.
RUNS = [
    ("openai_responses_phase_live", [0, 1], RESPONSES, Answer(r"The capital .*Potato City\*\*\.", 213, 88, 29)),
    (THINKING, [0], RESPONSES, Answer("A single, final answer.*", 13, 248, 64)),
    (THINKING, [1], RESPONSES, Error("400: Item 'rs_")),
    (THINKING, [2], RESPONSES, Answer("Plenty.*", 142, 355, 128)),
    ("openai_responses_stream", [0, 1], RESPONSES, Answer("The capital of France is Paris.", 533, 25)),
    ("native_output", [0, 1], RESPONSES, Answer('{"city":"Mexico City","country":"Mexico"}', 155, 28)),
    (CACHE, [0], RESPONSES, Answer("OK", 4020, 5, stored=4012)),
    (CACHE, [1], RESPONSES, Answer("OK", 4020, 5, cached=4012)),
    ("run_stream_sync_streams_real_model", [0, 1], "openai", Answer("The capital of the UK is London.", 131, 24)),
    ("anthropic_tool_with_thinking", [0, 1], "anthropic", Answer("Based on the information.*", 964, 281)),
    ("anthropic_model_thinking_part_stream", [0], "anthropic", Answer("Here are the basic.* streets.", 43, 282)),
    ("anthropic_cache_real_api", [0], "anthropic", Answer("# What is Python.*", 1114, 406, cached=1111)),
    ("anthropic_cache_real_api", [1], "anthropic", Answer("Python is a .*", 1532, 33, cached=1111, stored=418)),
    ("google_model_max_tokens_thinking_model_empty_response", [0], "google", Answer("", 15, 2, 2, finish="cut_off")),
    ("google_model_safety_settings", [0], "google", Answer("", 14, 0, finish="refused")),
    (SIGNED, [0, 1], "google", Answer("The capital of Mexico is Mexico City.", 286, 220, 202)),
    ("deepseek_model_thinking_stream", [0], "deepseek", Answer(r"Hello there!.* today\?", 6, 212, 198)),
    ("openrouter_errors_raised", [0, 1, 2], "openrouter", Error("429: Provider returned error", tries=6)),
    ("openrouter_stream_error", [0], "openrouter", Error("400: Token limit reached")),
    ("ollama_local_native_output_uses_json_schema", [0], "ollama", Answer('{ "city": "Paris", [^}]*}', 136, 15)),
    ("model_name_suggestion[openai-responses]", [0], RESPONSES, Error("was not found", fatal=True)),
    ("model_name_suggestion[anthropic]", [0], "anthropic", Error("was not found", fatal=True)),
]


def get_capital(country: str) -> str:
    return "Its capital"


def get_user_country() -> str:
    return "Mexico"


def get_country() -> str:
    return "Mexico"


@pytest.fixture
def exchanges(data):
    return {(each["name"], each["turn"]): each for each in data("provider_replies/exchanges.jsonl")}


def test_every_recorded_exchange_is_replayed(exchanges):
    assert exchanges.keys() == {(name, turn) for name, turns, *_ in RUNS for turn in turns}


@pytest.mark.parametrize(("name", "turns", "provider", "expected"), RUNS, ids=[f"{run[0]}-{run[1][0]}" for run in RUNS])
def test_recorded_exchange_is_read_rightly(server, short_waits, exchanges, name, turns, provider, expected):
    if provider == "google":
        pytest.importorskip("google.genai")
    first, *_ = recorded = [exchanges[name, turn] for turn in turns]
    server.script(*(Raw(each["body"], each["status"], each["content_type"]) for each in recorded))
    model = first["request"].get("model") or re.search("models/(.*):", first["url"])[1]
    loop = Loop(
        Model(f"{provider}:{model}", base_url=server.url, api_key="recorded"),
        [checks.words(min=1)],
        tools=[get_capital, get_user_country, get_country],
        max_attempts=1,
        on_event=(lambda event: None) if "event-stream" in first["content_type"] else None,
    )
    if isinstance(expected, Error):
        with pytest.raises(ModelError, match=expected.message) as raised:
            loop.run("Answer")
        assert (len(server.requests), raised.value.fatal) == (expected.tries, expected.fatal)
        return
    result = loop.run("Answer")
    used = result.usage
    assert re.fullmatch(expected.draft, result.output, re.DOTALL)
    assert (result.best.finish, used.calls) == (expected.finish, len(turns))
    assert (used.input_tokens, used.output_tokens, used.reasoning_tokens) == expected[1:4]
    assert used.cost == pytest.approx(0 if provider == "ollama" else price(provider, model, expected))
    if len(turns) > 1:
        assert signatures(server.requests[1].body) == signatures(recorded[1]["request"])


def price(provider, model, expected):
    cache = {"cache_read_tokens": expected.cached, "cache_write_tokens": expected.stored}
    used = Usage(input_tokens=expected.read, output_tokens=expected.written, **cache)
    return float(calc_price(used, model, provider_id=provider.partition("-")[0]).total_price)


def signatures(request):
    """What a provider checks in a tool turn that comes back. Base64 has two alphabets."""
    found = re.findall(r"'(?:encrypted_content|signature|thoughtSignature|phase)': '([^']+)'", str(request))
    return sorted(each.replace("-", "+").replace("_", "/") for each in found)
