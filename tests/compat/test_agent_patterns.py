import asyncio
import re
import sys

import pytest

from redraft import ModelError
from redraft.compat import CheckError
from redraft.compat.agent_patterns import ReflectionAgent
from tests.compat.received import holds, rounds, sent, system, user
from tests.server import Fail

STEPS = ("Generate", "Reflect", "Refine")
TASK = "\nDescribe a queue:\n- for beginners\n- in 100 words\n"


def configs(writer=0.7, critic=0.3, critic_model="gpt-4"):
    return {
        "documentation": {"provider": "openai", "model": "gpt-4", "temperature": writer},
        "reflection": {"provider": "openai", "model": critic_model, "temperature": critic},
    }


def write_prompts(root, steps=STEPS, parts=("system", "user")):
    texts = {"system": "{step} from {where}", "user": "{step}: {{task}} {{output}} {{reflection}}"}
    for step in steps:
        (root / step).mkdir(parents=True)
        for part in parts:
            (root / step / f"{part}.md").write_text(texts[part].format(step=step, where=root.name))


@pytest.mark.parametrize("cycles", [0, 1, 2, 3, 10])
def test_each_cycle_costs_two_calls_and_the_last_refinement_is_unchecked(server, cycles):
    server.script(*rounds(11))
    agent = ReflectionAgent(llm_configs=configs(), max_reflection_cycles=cycles)
    assert agent.run(TASK) == f"Draft {cycles + 1}"
    assert len(server.requests) == 2 * cycles + 1
    assert all(holds(request, TASK) for request in server.requests)
    for n in range(1, cycles + 1):
        assert holds(server.requests[2 * n - 1], f"Draft {n}")
        assert holds(server.requests[2 * n], f"Draft {n}", f"Fault {n}")
    result = agent.last_result
    assert (result.passed, result.best.checked) == (False, False)
    assert "unchecked" in result.message


def test_first_approval_ends_the_run_at_two_calls(server):
    server.script("Draft 1", "No fault.\nAPPROVED")
    agent = ReflectionAgent(llm_configs=configs(), max_reflection_cycles=3)
    assert agent.run("What is 3 times 4?") == "Draft 1"
    assert (len(server.requests), agent.last_result.passed) == (2, True)


def test_praise_with_no_verdict_means_refine(server):
    server.script("Draft 1", "Excellent and complete.", "Draft 2")
    assert ReflectionAgent(llm_configs=configs()).run(TASK) == "Draft 2"


@pytest.mark.parametrize("settings", [(0.7, 0.3, "gpt-4"), (0.8, 0.2, "gpt-3.5-turbo"), (0.7, 0.7, "gpt-4")])
def test_each_role_has_its_own_model_and_temperature(server, settings):
    server.script(*rounds(2))
    ReflectionAgent(llm_configs=configs(*settings)).run(TASK)
    assert sent(server, "temperature") == [settings[0], settings[1], settings[0]]
    assert sent(server, "model") == ["gpt-4", settings[2], "gpt-4"]


def test_roles_may_differ_in_provider_and_send_no_temperature_unasked(server):
    server.script(*rounds(2))
    roles = {
        "documentation": {"provider": "openai", "model": "gpt-4"},
        "reflection": {"provider": "anthropic", "model_name": "claude-haiku-4-5"},
    }
    ReflectionAgent(llm_configs=roles).run(TASK)
    assert ["/messages" in request.path for request in server.requests] == [False, True, False]
    assert sent(server, "temperature") == [None] * 3


@pytest.mark.parametrize("cycles", [1, 3])
def test_elided_settings_mean_the_default_model(server, cycles):
    server.script(*rounds(4))
    ReflectionAgent(llm_configs={"documentation": {...}, "reflection": {...}}, max_reflection_cycles=cycles).run(TASK)
    assert sent(server, "model") == ["gpt-4o-mini"] * (2 * cycles + 1)


def test_default_system_prompts_have_nine_short_sections(server):
    server.script(*rounds(2))
    ReflectionAgent(llm_configs=configs()).run(TASK)
    prompts = {system(request) for request in server.requests}
    assert [len(re.findall("^## ", prompt, re.MULTILINE)) for prompt in prompts] == [9, 9, 9]
    assert max(map(len, prompts)) < 1200


@pytest.mark.parametrize(("more", "calls"), [({}, 3), ({"max_reflection_cycles": 2}, 5)])
def test_custom_instructions_end_every_system_prompt(server, more, calls):
    server.script(*rounds(3))
    rules = "\nHOUSE RULES:\n- Short words\n- Keep {task} as typed\n"
    ReflectionAgent(llm_configs=configs(), custom_instructions=rules, **more).run(TASK)
    assert len(server.requests) == calls
    assert all(system(r).startswith("## Role") and system(r).endswith(rules) for r in server.requests)


@pytest.mark.parametrize(("steps", "cycles"), [(STEPS[1:], 1), (STEPS, 2)])
def test_overrides_replace_the_prompts_of_their_steps(server, steps, cycles):
    server.script(*rounds(3))
    users = {"Generate": "G {task}", "Reflect": "C {task} {output} {x}", "Refine": "R {task} {output} {reflection}"}
    overrides = {step: {"system": f"Be {step}", "user": users[step]} for step in steps}
    ReflectionAgent(llm_configs=configs(), max_reflection_cycles=cycles, prompt_overrides=overrides).run("T")
    first, second, third = server.requests[:3]
    assert len(server.requests) == 2 * cycles + 1
    assert user(first) == ("G T" if "Generate" in steps else "T")
    assert (system(second), user(second)) == ("Be Reflect", "C T Draft 1 {x}")
    assert (system(third), user(third)) == ("Be Refine", "R T Draft 1 Fault 1")


def test_override_of_system_alone_keeps_the_default_user_prompt(server):
    server.script(*rounds(2)[:3], *rounds(2))
    ReflectionAgent(llm_configs=configs()).run(TASK)
    ReflectionAgent(llm_configs=configs(), prompt_overrides={s: {"system": f"Be {s}"} for s in STEPS}).run(TASK)
    assert list(map(user, server.requests[3:])) == list(map(user, server.requests[:3]))
    assert list(map(system, server.requests[3:])) == [f"Be {step}" for step in STEPS]


def test_override_that_forgets_its_values_still_gets_them(server):
    server.script(*rounds(2))
    ReflectionAgent(llm_configs=configs(), prompt_overrides={"Refine": {"user": "Mend it"}}).run(TASK)
    assert holds(server.requests[2], TASK, "Draft 1", "Fault 1", "Mend it")


def test_prompt_dir_is_found_from_the_working_folder(server, folder):
    server.script(*rounds(2))
    write_prompts(folder / "my_prompts" / "ReflectionAgent")
    ReflectionAgent(llm_configs=configs(), prompt_dir="my_prompts").run("T")
    assert list(map(system, server.requests)) == [f"{step} from ReflectionAgent" for step in STEPS]
    assert user(server.requests[2]) == "Refine: T Draft 1 Fault 1"


def test_override_beats_the_subclass_folder_which_beats_the_parent_folder(server, folder):
    class Mine(ReflectionAgent):
        pass

    server.script(*rounds(2))
    write_prompts(folder / "prompts" / "ReflectionAgent", parts=["system"])
    write_prompts(folder / "prompts" / "Mine", STEPS[1:], ["system"])
    Mine(llm_configs=configs(), prompt_overrides={"Refine": {"system": "Mine"}}).run("T")
    assert list(map(system, server.requests)) == ["Generate from ReflectionAgent", "Reflect from Mine", "Mine"]


class Picky(ReflectionAgent):
    def _check_refinement_needed(self, state):
        text = state.get("initial_output") or state.get("refined_output", "")
        state["needs_refinement"] = "wrong" in state.get("reflection", "").lower() or not self._has_code(text)
        return state

    def _has_code(self, text):
        return "```" in text


@pytest.mark.parametrize(
    ("draft", "critique", "calls"), [("No code", "APPROVED", 3), ("```x```", "Wrong", 3), ("```x```", "Dull", 2)]
)
def test_subclass_decides_whatever_the_critic_says(server, draft, critique, calls):
    server.script(draft, critique, "Refined")
    assert Picky(llm_configs=configs()).run(TASK) == ("Refined" if calls == 3 else draft)
    assert len(server.requests) == calls


def test_subclass_that_always_refines_sees_each_cycles_state(server):
    seen = []

    class Tireless(ReflectionAgent):
        def _check_refinement_needed(self, state):
            state["needs_refinement"] = True
            seen.append(dict(state))
            return state

    server.script(*rounds(3, "APPROVED"))
    assert Tireless(llm_configs=configs(), max_reflection_cycles=2).run("T") == "Draft 3"
    assert len(server.requests) == 5
    first = {
        "input_task": "T",
        "initial_output": "Draft 1",
        "reflection": "APPROVED",
        "refined_output": None,
        "needs_refinement": True,
        "final_answer": None,
        "reflection_cycle": 1,
        "max_reflection_cycles": 2,
    }
    assert seen == [first, first | {"refined_output": "Draft 2", "reflection_cycle": 2}]


@pytest.mark.parametrize(("hook", "message"), [(lambda *_: False, "return the state"), (lambda *_: 1 / 0, "Zero")])
def test_broken_hook_is_an_error_and_not_an_approval(server, hook, message):
    server.script(*rounds(1))
    with pytest.raises(CheckError, match=message):
        type("Broken", (ReflectionAgent,), {"_check_refinement_needed": hook})(configs()).run(TASK)


def test_lifecycle_hooks_hear_of_the_start_the_answer_and_an_error(server):
    heard = []
    agent = ReflectionAgent(configs())
    agent.on_start = agent.on_finish = agent.on_error = heard.append
    server.script("Draft 1", "APPROVED", Fail(401))
    agent.run("One")
    with pytest.raises(ModelError) as caught:
        agent.run("Two")
    assert heard == ["One", "Draft 1", "Two", caught.value]


def test_graph_is_compiled_and_runs_the_same_engine(server):
    compiled = pytest.importorskip("langgraph.graph.state").CompiledStateGraph
    server.script(*rounds(2)[:3], "Other", "APPROVED")
    agent = ReflectionAgent(configs(), max_reflection_cycles=3)
    assert isinstance(agent.graph, compiled)
    assert agent.graph.invoke({"input_task": "T", "max_reflection_cycles": 1}) == {
        "input_task": "T",
        "initial_output": "Draft 1",
        "reflection": "Fault 1",
        "refined_output": "Draft 2",
        "needs_refinement": True,
        "final_answer": "Draft 2",
        "reflection_cycle": 1,
        "max_reflection_cycles": 1,
    }
    assert agent.build_graph() is None
    assert asyncio.run(agent.graph.ainvoke({"input_task": "T"}))["final_answer"] == "Other"
    assert (len(server.requests), agent.last_result.passed) == (5, True)


def test_run_needs_no_langgraph(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "langgraph.graph", None)
    server.script("Draft 1", "APPROVED")
    agent = ReflectionAgent(configs())
    assert agent.run(TASK) == "Draft 1"
    with pytest.raises(ImportError, match=r"pip install .*\[langgraph\]"):
        agent.build_graph()


def test_run_refuses_once_the_graph_is_taken_away():
    agent = ReflectionAgent(configs())
    agent.graph = None
    with pytest.raises(ValueError, match="build_graph"):
        agent.run(TASK)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"llm_configs": {"writer": {}}}, "no role 'writer'"),
        ({"llm_configs": {"reflection": {"model": "gpt-4", "top": 1}}}, "'top'"),
        ({"llm_configs": {"reflection": {"model": "gpt-4", "name": "x"}}}, "'name'"),
        ({"llm_configs": {"reflection": {"model": "gpt-4", "model_name": "o3"}}}, "Give one"),
        ({"max_reflection_cycles": -1}, "max_reflection_cycles"),
        ({"prompt_dir": "missing"}, "holds no prompt"),
        ({"prompt_overrides": {"Reflekt": {}}}, "no step 'Reflekt'"),
        ({"prompt_overrides": {"Reflect": {"sytem": "x"}}}, "sytem"),
        ({"custom_instructions": ["x"]}, "must be text"),
        ({"verbose": True}, "verbose"),
    ],
)
def test_misuse_is_refused_at_once(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ReflectionAgent(**{"llm_configs": configs()} | arguments)
