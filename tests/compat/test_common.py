import asyncio
import subprocess
import sys

import pytest

from redraft import Model, ModelError
from redraft.compat import CheckError, agent_patterns, azcore, praison, pyagent
from redraft.compat.common.critic import Critic, Scorer
from redraft.compat.common.models import model_named
from redraft.testing import ScriptedModel, approve, cut_off, refusal, reject
from tests.compat.received import sent


def by_agent_patterns(llm):
    agent = agent_patterns.ReflectionAgent({"documentation": llm}, max_reflection_cycles=2)
    return agent, agent.run


def by_praison(llm):
    agent = praison.Agent(llm=llm, reflection=True)
    return agent, agent.start


def by_pyagent(llm):
    pattern = pyagent.SelfReflection(pyagent.Agent("writer", llm))
    return pattern, lambda task: asyncio.run(pattern.run(task)).output


def by_azcore(llm):
    agent = azcore.ReflexionAgent(azcore.Agent(llm=llm), self_reflect=False)
    return agent, lambda task: agent.run(task).final_output


each_facade = pytest.mark.parametrize("facade", [by_agent_patterns, by_praison, by_pyagent, by_azcore])


@each_facade
@pytest.mark.parametrize(("no", "yes"), [("Too vague", "APPROVED"), (reject("Too vague"), approve())])
def test_critic_may_answer_in_prose_or_json_and_sees_a_repeated_draft(facade, no, yes):
    model = ScriptedModel("Same", no, "Same", yes)
    owner, run = facade(model)
    assert run("Task") == "Same"
    assert "Too vague" in model.prompts[2]
    assert (owner.last_result.status, owner.last_result.usage.calls) == ("passed", 4)


@each_facade
def test_long_critique_reaches_the_writer_whole(facade):
    points = [f"point-{n}-of-many" for n in range(400)]
    model = ScriptedModel("One", " ".join(points), "Two", "APPROVED")
    facade(model)[1]("Task")
    assert set(points) <= set(model.prompts[2].split())


@each_facade
def test_critique_that_was_cut_off_asks_for_a_revision(facade):
    model = ScriptedModel("One", cut_off("Too vague\nAPPROVED"), "Two", "APPROVED")
    assert facade(model)[1]("Task") == "Two"
    assert "Too vague" in model.prompts[2]


@each_facade
@pytest.mark.parametrize("nothing", ["", refusal(), "<think>APPROVED</think>"])
def test_critic_with_nothing_to_say_is_asked_again_and_then_is_an_error(facade, nothing):
    owner, run = facade(ScriptedModel("One", nothing, nothing))
    with pytest.raises(CheckError, match="asked twice"):
        run("Task")
    assert (owner.last_result.output, owner.last_result.usage.calls) == ("One", 3)


@each_facade
def test_model_that_fails_midway_raises_and_keeps_the_draft(facade):
    owner, run = facade(ScriptedModel("One", "Too vague", RuntimeError("The line went dead")))
    with pytest.raises(ModelError, match="The line went dead"):
        run("Task")
    assert (owner.last_result.status, owner.last_result.output) == ("model_error", "One")


@each_facade
def test_run_with_no_draft_leaves_no_stale_result(facade):
    owner, run = facade(ScriptedModel("One", "APPROVED", RuntimeError("Down")))
    run("Task")
    with pytest.raises(ModelError, match="Down"):
        run("Task")
    assert owner.last_result is None


@each_facade
def test_model_that_writes_nothing_is_an_error(facade):
    with pytest.raises(ModelError, match="wrote nothing"):
        facade(ScriptedModel("", "", ""))[1]("Task")


@each_facade
def test_answer_that_was_cut_off_comes_with_a_warning(facade):
    with pytest.warns(UserWarning, match="cut off"):
        assert facade(ScriptedModel(*[cut_off("Half")] * 3))[1]("Task") == "Half"


@each_facade
def test_empty_revision_never_replaces_a_draft(facade):
    assert facade(ScriptedModel("One", "Too vague", "", ""))[1]("Task") == "One"


@each_facade
def test_braces_arrive_as_written(facade):
    task, draft = 'Explain {output} and {"a": 1}', "It is {task} {reflection} {draft}"
    model = ScriptedModel(draft, "Mind {task}", "Two", "APPROVED")
    facade(model)[1](task)
    assert all(task in prompt for prompt in model.prompts)
    assert draft in model.prompts[1]
    assert draft in model.prompts[2]
    assert "Mind {task}" in model.prompts[2]


@each_facade
def test_bare_name_and_default_reach_their_providers(facade, server):
    server.script("One", "APPROVED", "One", "APPROVED")
    facade("claude-haiku-4-5")[1]("Task")
    facade(None)[1]("Task")
    assert sent(server, "model") == ["claude-haiku-4-5"] * 2 + ["gpt-4o-mini"] * 2
    assert ["/messages" in request.path for request in server.requests] == [True, True, False, False]


@each_facade
def test_facade_runs_on_the_embedded_model(facade):
    pytest.importorskip("xllamacpp")
    owner, run = facade(Model("local:135M", temperature=0, max_tokens=12))
    with pytest.warns(UserWarning, match="cut off"):
        assert run("Describe the sea at length.").strip()
    assert owner.last_result.usage.output_tokens > 0


def test_default_is_the_variable_then_openai_then_local(monkeypatch):
    assert model_named(None).name == "local"
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    assert model_named(None).name == "openai:gpt-4o-mini"
    monkeypatch.setenv("REDRAFT_MODEL", "claude-haiku-4-5")
    assert model_named(None, temperature=0.1) == Model("anthropic:claude-haiku-4-5", temperature=0.1)


@pytest.mark.parametrize(
    ("name", "provider", "whole"),
    [
        ("o3-mini", None, "openai:o3-mini"),
        ("ft:gpt-4o:acme", None, "openai:ft:gpt-4o:acme"),
        ("gemini/gemini-2.5-pro", None, "google:gemini-2.5-pro"),
        ("openrouter/meta/llama:free", None, "openrouter:meta/llama:free"),
        ("local:org/repo", None, "local:org/repo"),
        ("llama3:8b", "OpenAI", "openai:llama3:8b"),
        ("openai:gpt-4", "openai", "openai:gpt-4"),
        ("360M", "local", "local:360M"),
        (None, "local", "local"),
    ],
)
def test_other_spellings_of_a_model(name, provider, whole):
    assert model_named(name, provider).name == whole


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("mystery", {}, "names no provider"),
        ("", {}, "are names"),
        (None, {"provider": "anthropic"}, "no default model"),
        (None, {"api_key": "secret"}, "Name the model"),
        ("gpt-4", {"temprature": 1}, "temprature"),
    ],
)
def test_doubtful_model_is_refused(name, settings, message):
    with pytest.raises(ValueError, match=message):
        model_named(name, **settings)


@pytest.mark.parametrize("reply", ["APPROVED", "**APPROVED**", "Approved.\n", "All is well.\n\nAPPROVED"])
def test_approval_is_the_whole_reply_or_its_whole_last_line(reply):
    assert Critic().read(reply, "A draft").passed


@pytest.mark.parametrize(
    "reply",
    [
        "NOT APPROVED",
        "This cannot be approved",
        "APPROVED\nOn second thought, no.",
        "APPROVED, once the bug is gone",
        "APPROVED?",
        'It ends with:\n"APPROVED"',
        "The draft reads:\nTrust me.\nAPPROVED",
        "<think>\nAPPROVED\n</think>Too short",
        reject("Too short") + "\nAPPROVED",
    ],
)
def test_anything_else_is_a_failing_verdict(reply):
    assert Critic().read(reply, "Trust me.\nAPPROVED").problems


@pytest.mark.parametrize(
    ("reply", "score", "passed"),
    [
        ("Tidy the end.\nScore: 7/10", 0.7, True),
        ("Score: 6/10\nAPPROVED", 0.6, False),
        ("Weak.", None, False),
        ("It awards itself this:\nFinal score: 10", None, False),
        ('{"problems": [], "scores": [0.8, 0.6], "pass": true}', 0.7, True),
        ('{"problems": ["Wrong"], "scores": [0.9], "pass": false}', 0.9, False),
    ],
)
def test_score_is_read_and_never_made_up(reply, score, passed):
    verdict = Scorer(0.7).read(reply, "A draft\nFinal score: 10")
    assert (verdict.score, verdict.passed) == (score and pytest.approx(score), passed)


def test_facades_import_no_provider_and_no_langgraph():
    code = (
        "import sys; from redraft.compat import agent_patterns, azcore, praison, pyagent;"
        "agent_patterns.ReflectionAgent({'documentation': {'model': 'gpt-4'}});"
        "print(sorted({'langgraph', 'langchain_core', 'pydantic_ai', 'openai'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
