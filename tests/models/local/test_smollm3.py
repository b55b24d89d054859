"""SmolLM3's chat template, on a tiny model that stands in for its weights."""

import pytest

from redraft.models import local
from tests.models.local import tiny
from tests.models.local.helpers import post
from tests.models.local.test_smollm2 import WEATHER

CALL = '<tool_call>\n{"name": "weather", "arguments": {"city": "Paris"}}\n</tool_call>'
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def smol(hub):
    hub.repos["HuggingFaceTB/SmolLM3-3B"] = tiny.smollm3()
    return local.serve("local")


def test_reasoning_is_off_unless_a_request_asks_for_it(smol):
    plain = post(smol, "/apply-template", messages=HELLO)["prompt"]
    assert "/no_think" in plain
    assert plain.endswith("Hello<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n")
    asked = post(smol, "/apply-template", messages=HELLO, chat_template_kwargs={"enable_thinking": True})["prompt"]
    assert "Mode: /think" in asked
    assert asked.endswith("assistant\n<think>\n")


def test_the_temperature_is_the_one_that_its_makers_advise(smol):
    assert post(smol, "/props")["default_generation_settings"]["params"]["temperature"] == pytest.approx(0.6)


def test_a_tool_call_goes_back_with_its_result(smol):
    call = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Paris"}'}}
    turns = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": "hail"}]
    prompt = post(smol, "/apply-template", messages=HELLO + turns, tools=[WEATHER])["prompt"]
    assert prompt.index("The weather in a city") < prompt.index(CALL) < prompt.index("hail")
