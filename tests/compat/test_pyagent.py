import asyncio

import pytest

from redraft.compat.pyagent import (
    Agent,
    AnthropicLLM,
    CrossReflection,
    EvaluatorOptimizer,
    LiteLLM,
    OpenAILLM,
    SelfReflection,
)
from tests.compat.received import holds, rounds, sent, system

CRITIC_PROMPT = "Look for: 1) gaps, 2) slips. With none, say APPROVED."


def run(pattern, task="Merge two lists"):
    return asyncio.run(pattern.run(task))


def pair():
    return Agent("writer", OpenAILLM("gpt-4o-mini"), "Write"), Agent("editor", OpenAILLM("gpt-4o"), "Edit")


@pytest.mark.parametrize(
    ("provider", "name", "max_rounds", "path"),
    [
        (OpenAILLM, "gpt-4o-mini", 3, "/chat/completions"),
        (AnthropicLLM, "claude-sonnet-4-20250514", 4, "/messages"),
        (LiteLLM, "gpt-4o", 3, "/chat/completions"),
        (LiteLLM, "anthropic/claude-haiku-4-5", 3, "/messages"),
    ],
)
def test_agent_reviews_itself_until_it_approves(server, provider, name, max_rounds, path):
    server.script("Draft 1", "Fault 1", "Draft 2", "APPROVED")
    agent = Agent("coder", provider(name), system_prompt="Write neat code")
    pattern = SelfReflection(agent=agent, critic_prompt=CRITIC_PROMPT, max_rounds=max_rounds)
    result = run(pattern)
    assert (result.output, result.metadata["rounds"], result.metadata["early_stop"]) == ("Draft 2", 2, True)
    assert sent(server, "model") == [name.rpartition("/")[2]] * 4
    assert all(path in r.path and holds(r, "Write neat code", "Merge two lists") for r in server.requests)
    assert [CRITIC_PROMPT in request.text for request in server.requests] == [False, True] * 2
    assert holds(server.requests[2], "Draft 1", "Fault 1")
    assert result.cost_estimate == pattern.last_result.usage.cost > 0


def test_result_holds_the_real_cost_tokens_and_messages(server):
    server.script("Draft 1", "APPROVED")
    result = run(CrossReflection(*pair()))
    assert result.cost_estimate == pytest.approx((10 * 0.15 + 5 * 0.6 + 10 * 2.5 + 5 * 10) / 1e6)
    assert (result.token_estimate, result.duration_seconds > 0) == (30, True)
    assert [(m.name, m.content) for m in result.messages] == [("writer", "Draft 1"), ("editor", "APPROVED")]


def test_rounds_cost_two_calls_each_and_end_on_a_checked_draft(server):
    server.script(*rounds(4, "NOT APPROVED: {n}"))
    result = run(SelfReflection(pair()[0]))
    assert (result.output, len(server.requests)) == ("Draft 3", 6)
    assert result.metadata == {"rounds": 3, "early_stop": False, "passed": False}


def test_own_stop_phrase_replaces_approved(server):
    server.script("Draft 1", "APPROVED", "Draft 2", "Ship it")
    assert run(SelfReflection(*pair(), stop_phrase="SHIP IT")).output == "Draft 2"
    assert holds(server.requests[1], "SHIP IT")


def test_reviewer_has_its_own_model_and_system_prompt(server):
    server.script(*rounds(3))
    generator, reviewer = pair()
    assert run(CrossReflection(generator=generator, reviewer=reviewer)).output == "Draft 2"
    assert sent(server, "model") == ["gpt-4o-mini", "gpt-4o"] * 2
    assert list(map(system, server.requests)) == ["Write", "Edit"] * 2


def test_evaluator_stops_at_the_threshold(server):
    server.script("Draft 1", "Too slow.\nSCORE: 6", "Draft 2", "SCORE: 7")
    result = run(EvaluatorOptimizer(*pair(), criteria=["Is fast", "Is clear"]))
    assert result.metadata == {"rounds": 2, "early_stop": True, "passed": True, "scores": [6, 7], "final_score": 7}
    assert all(holds(request, "Is fast", "Is clear") for request in server.requests)
    assert holds(server.requests[2], "Too slow.")


def test_evaluator_returns_the_best_draft_and_invents_no_score(server):
    server.script("Draft 1", "Hmm.", "Draft 2", "7.5/10", "Draft 3", "4/10")
    result = run(EvaluatorOptimizer(*pair(), pass_threshold=8))
    assert result.output == "Draft 2"
    assert (result.metadata["scores"], result.metadata["final_score"]) == ([None, 7.5, 4], 7.5)


def test_function_of_messages_is_a_model_whose_cost_is_zero_with_a_warning():
    seen = []

    async def llm(messages):
        seen.append([(message.role, message.content) for message in messages])
        return "APPROVED" if len(seen) > 1 else "Draft 1"

    result = run(SelfReflection(Agent("writer", llm, system_prompt="Write")), "Task")
    assert seen[0] == [("system", "Write"), ("user", "Task")]
    with pytest.warns(UserWarning, match="cost is unknown"):
        assert f"{result.cost_estimate:.4f}" == "0.0000"


def test_one_pattern_serves_many_tasks_at_once():
    async def llm(messages):
        await asyncio.sleep(0)
        return "APPROVED" if "<draft>" in messages[-1].content else messages[-1].content.upper()

    async def all_at_once(pattern):
        return await asyncio.gather(*(pattern.run(f"task {n}") for n in range(20)))

    results = asyncio.run(all_at_once(SelfReflection(Agent("writer", llm))))
    assert [result.output for result in results] == [f"TASK {n}" for n in range(20)]


def test_provider_settings_reach_the_request(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/wrong")
    server.script("Draft 1", "APPROVED")
    run(SelfReflection(Agent("writer", LiteLLM("qwen", api_base=server.url, api_key="mine", temperature=0.1))))
    request = server.requests[0]
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer mine")
    assert request.body["temperature"] == 0.1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SelfReflection("gpt-4o"), "must be an Agent"),
        (lambda: SelfReflection(pair()[0], max_rounds=0), "max_rounds"),
        (lambda: SelfReflection(pair()[0], stop_phrase=""), "stop_phrase"),
        (lambda: SelfReflection(pair()[0], rounds=2), "rounds"),
        (lambda: EvaluatorOptimizer(*pair(), pass_threshold=70), "pass_threshold"),
        (lambda: EvaluatorOptimizer(*pair(), criteria=[1]), "criteria"),
        (lambda: OpenAILLM("gpt-4o", heat=1), "heat"),
        (lambda: Agent("writer", 3), "A model is"),
    ],
)
def test_misuse_is_refused_at_once(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
