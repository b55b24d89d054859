import json

import pydantic_ai
import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, ModelRetry
from pydantic_ai.models.test import TestModel as StandIn

from redraft import Budget, Loop, ModelError, checks
from redraft.testing import approve
from tests.server import Fail, Say

MODEL = "openai-chat:gpt-4o-mini"


class City(BaseModel):
    name: str
    people: int


def test_agent_is_revised_and_its_usage_counted(server):
    server.script("Rome", "Paris")
    result = Loop(Agent(MODEL), checks.contains("Paris")).run("Name a city")
    assert (result.output, len(result.attempts)) == ("Paris", 2)
    assert (result.usage.input_tokens, result.usage.output_tokens) == (20, 10)
    assert result.usage.cost == pytest.approx((20 * 0.15 + 10 * 0.6) / 1e6)
    assert "Rome" in server.requests[1].text


def test_every_request_of_a_run_with_tools_is_counted(server):
    def capital() -> str:
        return "Paris"

    server.script(Say(tools=[("capital", {})]), "Paris")
    result = Loop(Agent(MODEL, tools=[capital]), checks.contains("Paris")).run("Name a city")
    assert (result.passed, result.usage.calls, result.usage.input_tokens) == (True, 1, 20)


@pytest.mark.parametrize(("model", "usage"), [("openai-chat:homemade", (10, 5)), (MODEL, None)])
def test_cost_is_unknown_without_a_price_or_a_count(server, model, usage):
    server.script(Say("Paris", usage=usage))
    assert Loop(Agent(model), checks.contains("Paris")).run("Name a city").usage.cost is None


def test_structured_output_is_json_and_the_bare_model_judges_it(server):
    agent = Agent(MODEL, output_type=City, instructions="Be a geographer.")

    @agent.output_validator
    def populated(city):
        if not city.people:
            raise ModelRetry("Nobody lives there")
        return city

    server.script(Say(tools=[("final_result", {"name": "Paris", "people": 2})]), approve())
    result = Loop(agent, [checks.schema(City), "Is in France"]).run("Name a city")
    assert json.loads(result.output) == {"name": "Paris", "people": 2}
    assert (result.passed, result.value) == (True, City(name="Paris", people=2))
    judge = server.requests[1]
    assert judge.is_judge and "tools" not in judge.body and "geographer" not in judge.text


def test_an_overridden_model_judges_too(server):
    agent = Agent(MODEL)
    with agent.override(model=StandIn(custom_output_text=approve())):
        assert Loop(agent, "Is JSON").run("Write JSON").passed
    assert not server.requests


def test_history_and_instructions_join_the_agents_own_prompt(server):
    server.script("Paris")
    history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Bonjour"}]
    agent = Agent(MODEL, system_prompt="Be a geographer.")
    Loop(agent, checks.contains("Paris"), instructions="Be brief.").run("Name a city", history=history)
    [request] = server.requests
    assert "Be a geographer." in request.text and "Be brief." in request.text
    assert [m["role"] for m in request.body["messages"]][-3:] == ["user", "assistant", "user"]


@pytest.mark.parametrize(
    ("say", "finish"),
    [(Say("Paris", "length"), "cut_off"), (Say(refusal="No"), "refused"), (Say("Paris", "content_filter"), "refused")],
)
def test_unfinished_reply_never_passes(server, say, finish):
    server.script(say)
    result = Loop(Agent(MODEL), checks.contains("Paris"), max_attempts=1).run("Name a city")
    assert (result.passed, result.best.finish) == (False, finish)


def test_failure_is_a_model_error_without_the_key(server):
    server.script(Fail(401, "Wrong key sk-test-openai-key"))
    with pytest.raises(ModelError, match="401") as caught:
        Loop(Agent(MODEL), checks.contains("Paris")).run("Name a city")
    assert caught.value.fatal and "sk-test" not in str(caught.value)


def test_agent_that_waits_for_approval_gives_no_draft(server):
    agent = Agent(MODEL, output_type=[str, DeferredToolRequests])
    agent.tool_plain(lambda: "sent", name="send", requires_approval=True)
    server.script(Say(tools=[("send", {})]))
    with pytest.raises(ModelError, match="wait for a tool"):
        Loop(agent, checks.contains("send")).run("Send it")


@pytest.mark.parametrize("budget", [Budget(usd=1), Budget(tokens=1000)])
def test_budget_that_cannot_be_held_is_refused_before_any_call(server, budget):
    with pytest.raises(ValueError, match="cannot hold agent"):
        Loop(Agent(MODEL), checks.contains("Paris"), budget=budget).run("Name a city")
    assert not server.requests


def test_banner_and_its_version_check_are_never_reached(monkeypatch):
    reached = []
    for name in ("PYDANTIC_AI_NO_BANNER", "PYTEST_VERSION", "CI"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pydantic_ai, "BANNER_ENABLED", True)
    monkeypatch.setattr("pydantic_ai._display._banner_displayed", False)
    monkeypatch.setattr("pydantic_ai._display.started_by_installed_package", lambda frame: False)
    monkeypatch.setattr("pydantic_ai._display.display_agent_banner", lambda **shown: reached.append(shown))
    agent = Agent(StandIn(custom_output_text="Paris"))
    assert Loop(agent, checks.contains("Paris")).run("Name a city").passed
    assert not reached
    pydantic_ai.BANNER_ENABLED = True
    agent.run_sync("Left to itself, the agent does get there")
    assert reached
