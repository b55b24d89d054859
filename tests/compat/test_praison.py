from collections.abc import Iterator

import pytest

from redraft import checks
from redraft.compat import CheckError
from redraft.compat.praison import Agent, ReflectionConfig
from tests.compat.received import holds, rounds, sent, system


def test_reflection_critiques_and_revises_on_the_agents_own_model(server):
    server.script("Draft 1", "Fault 1", "Draft 2", "APPROVED")
    agent = Agent(name="Writer", instructions="Write adverts", reflection=True)
    assert agent.start("Sell a kettle") == "Draft 2"
    assert sent(server, "model") == ["gpt-4o-mini"] * 4
    assert system(server.requests[0]) == "Write adverts"
    assert all(holds(request, "Sell a kettle", "Write adverts") for request in server.requests)
    assert holds(server.requests[2], "Draft 1", "Fault 1")


def test_defaults_are_one_to_three_iterations():
    assert Agent(reflection=True, llm="gpt-4o").reflection == ReflectionConfig(1, 3, None, None)


@pytest.mark.parametrize(
    ("reflection", "critiques", "critic"),
    [
        (True, 3, "gpt-4o-mini"),
        (ReflectionConfig(min_iterations=1, max_iterations=1), 1, "gpt-4o-mini"),
        (ReflectionConfig(min_iterations=1, max_iterations=3, llm="gpt-4o"), 3, "gpt-4o"),
        (ReflectionConfig(min_iterations=1, max_iterations=3, llm="gpt-4o", prompt="Weigh it"), 3, "gpt-4o"),
        (ReflectionConfig(min_iterations=2, max_iterations=5, llm="gpt-4o"), 5, "gpt-4o"),
    ],
)
def test_iteration_is_one_critique_and_the_last_is_not_followed_by_a_revision(server, reflection, critiques, critic):
    server.script(*rounds(6))
    agent = Agent(instructions="Be exact", reflection=reflection)
    assert agent.start("Task") == f"Draft {critiques}"
    assert sent(server, "model") == ["gpt-4o-mini", critic] * critiques
    assert holds(server.requests[-1], f"Draft {critiques}")
    assert agent.last_result.status == "exhausted"


@pytest.mark.parametrize(
    ("replies", "answer"),
    [
        (["One", "APPROVED", "Two", "APPROVED"], "Two"),
        (["One", "APPROVED", "One", "APPROVED"], "One"),
        (["One", "APPROVED", "Two", "Worse", "Three", "APPROVED"], "Three"),
        (["One", "APPROVED", "Two", "Worse", "Three", "Worse"], "One"),
    ],
)
def test_approval_before_min_iterations_does_not_end_the_run(server, replies, answer):
    server.script(*replies)
    assert Agent(reflection=ReflectionConfig(min_iterations=2)).start("Task") == answer
    assert len(server.requests) == len(replies)


def test_custom_prompt_goes_to_the_critic_alone(server):
    server.script("Draft 1", "APPROVED")
    prompt = "Look at:\n1. The facts\n2. The {examples}"
    Agent(instructions="Write manuals", reflection=ReflectionConfig(prompt=prompt)).start("Task")
    assert [prompt in request.text for request in server.requests] == [False, True]


def test_agent_without_reflection_makes_one_call(server):
    server.script("Answer")
    agent = Agent(instructions="Be brief", llm="gpt-4o")
    assert (agent.start("Task"), agent.last_result.passed) == ("Answer", True)
    assert sent(server, "model") == ["gpt-4o"]


@pytest.mark.parametrize(("on_agent", "on_start"), [({"stream": True}, {}), ({}, {"stream": True})])
def test_only_the_final_answer_streams(server, capsys, on_agent, on_start):
    server.script("Draft 1", "Fault 1", "The  final\nanswer", "APPROVED")
    chunks = Agent(reflection=True, **on_agent).start("Task", **on_start)
    assert isinstance(chunks, Iterator)
    assert list(chunks) == ["The  ", "final\n", "answer"]
    assert [bool(stream) for stream in sent(server, "stream")] == [False] * 4
    assert capsys.readouterr() == ("", "")


def test_plan_comes_once_before_the_first_draft(server):
    server.script("1. Boil", "Draft 1", "Fault 1", "Draft 2", "APPROVED")
    assert Agent(reflection=True, planning=True).start("Make tea") == "Draft 2"
    assert ["1. Boil" in request.text for request in server.requests] == [False, True, False, True, False]


def test_chat_remembers_earlier_turns_and_start_does_not(server):
    server.script("Hello, Ada", "You are Ada", "Who knows")
    agent = Agent()
    agent.chat("I am Ada")
    assert agent.chat("Who am I?") == "You are Ada"
    agent.start("Who am I?")
    assert [len(messages) for messages in sent(server, "messages")] == [1, 3, 1]


@pytest.mark.parametrize(
    "guardrails",
    [
        lambda text: [] if "price" in text else ["Name the price"],
        [lambda text: (True, text) if "price" in text else (False, "Name the price")],
        [checks.contains("price")],
    ],
)
def test_guardrail_turns_a_draft_back_before_the_critic_sees_it(server, guardrails):
    server.script("Buy it", "Buy it at this price", "APPROVED")
    assert Agent(reflection=True, guardrails=guardrails).start("Task") == "Buy it at this price"
    assert len(server.requests) == 3
    assert holds(server.requests[1], "Buy it", "price")


def test_draft_that_passed_the_guardrails_wins_even_if_the_critic_wanted_more(server):
    server.script("Safe", "Dull", "Rude")
    assert Agent(reflection=True, guardrails=checks.excludes("Rude")).start("Task") == "Safe"


def test_answer_that_fails_a_guardrail_is_never_returned(server):
    server.script("Rude")
    agent = Agent(guardrails=lambda text: "Be polite")
    with pytest.raises(CheckError, match="Be polite"):
        agent.start("Task")
    assert (len(server.requests), agent.last_result.output) == (4, "Rude")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ReflectionConfig(min_iterations=4), "max_iterations"),
        (lambda: ReflectionConfig(max_iterations=0), "max_iterations"),
        (lambda: ReflectionConfig(rounds=2), "rounds"),
        (lambda: Agent(llm="gpt-4o", reflection="yes"), "ReflectionConfig"),
        (lambda: Agent(llm="gpt-4o", guardrails=[3]), "A check is"),
        (lambda: Agent(llm="gpt-4o", memory=True), "memory"),
    ],
)
def test_misuse_is_refused_at_once(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
