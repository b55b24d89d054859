import json
import pickle

import pytest

from redraft import checks
from redraft.compat import CheckError
from redraft.compat.azcore import Agent, MaxIterationsReachedError, NoImprovementError, ReflexionAgent
from redraft.core.prompts.rendering import REFLECTION_STYLES, style_prompt
from tests.compat.received import holds, rounds, sent, system, user
from tests.server import Say


@pytest.fixture
def agent(server):
    server.script(*rounds(11, "Note {n}."))
    return Agent(agent_name="Solver", system_prompt="Go step by step", llm="gpt-4o")


def scores(*values):
    return lambda output, iteration: values[min(iteration, len(values)) - 1]


def test_judge_scores_where_there_is_no_evaluator(server, agent):
    server.script("Draft 1", "A step is missing.\nScore: 4/10", "Note 1.", "Draft 2", "Score: 9/10")
    result = ReflexionAgent(agent=agent, max_iterations=5, self_reflect=True).run("Solve it")
    assert (result.final_output, result.iterations_used, result.improvement_score) == ("Draft 2", 2, 0.5)
    assert len(server.requests) == 5
    assert system(server.requests[0]) == "Go step by step"
    assert holds(server.requests[3], "Solve it", "Draft 1", "A step is missing.", "Note 1.")


@pytest.mark.parametrize(
    ("options", "iterations"),
    [
        ({}, 3),
        ({"max_iterations": 3}, 3),
        ({"max_iterations": 5}, 4),
        ({"max_iterations": 10}, 4),
        ({"max_loops": 2}, 2),
        ({"max_iterations": 10, "early_stopping": True, "target_score": 0.85}, 3),
        ({"max_iterations": 10, "early_stopping": True, "target_score": 0.9}, 4),
        ({"max_iterations": 10, "memory_window": 3}, 4),
    ],
)
def test_run_ends_at_the_target_or_the_limit(server, agent, options, iterations):
    server.script(*[text for n in (5, 7, 8.5, 9) for text in (f"Draft {n}", f"Score: {n}/10", "Note")])
    result = ReflexionAgent(agent=agent, **options).run("Task")
    assert result.score_history == [0.5, 0.7, 0.85, 0.9][:iterations]
    assert len(server.requests) == 3 * iterations - 1


def test_result_reports_every_iteration_and_returns_the_best(server, agent):
    reflexion = ReflexionAgent(agent=agent, evaluator=scores(0.5, 0.75, 0.25), target_score=0.9)
    result = reflexion.run("Task")
    assert (result.final_output, result.final_score, result.initial_score) == ("Draft 2", 0.75, 0.5)
    assert (result.iterations_used, result.max_iterations, result.improvement_score) == (3, 3, 0.25)
    history = [(each.output, each.reflection, each.score) for each in result.iteration_history]
    assert history == [("Draft 1", "Note 1.", 0.5), ("Draft 2", "Note 2.", 0.75), ("Draft 3", "", 0.25)]
    assert (result.score_history, result.reflections) == ([0.5, 0.75, 0.25], ["Note 1.", "Note 2.", ""])
    assert result.estimated_cost == pytest.approx(5 * (10 * 2.5 + 5 * 10) / 1e6)
    assert (len(server.requests), reflexion.last_result.status) == (5, "exhausted")


def test_without_early_stopping_every_iteration_runs(server, agent):
    server.script("Draft 1", "Draft 2", "Note 2.", "Draft 3")
    result = ReflexionAgent(agent, evaluator=scores(0.9, 0.5, 1), early_stopping=False).run("Task")
    assert (result.final_output, result.reflections, len(server.requests)) == ("Draft 3", ["", "Note 2.", ""], 4)


def test_without_self_reflect_no_reflection_is_written(server, agent):
    server.script("Draft 1", "Draft 2", "Draft 3")
    result = ReflexionAgent(agent, evaluator=scores(0.5), self_reflect=False).run("Task")
    assert (result.reflections, len(server.requests)) == (["", "", ""], 3)
    assert holds(server.requests[2], "Draft 2", "0.5")


@pytest.mark.parametrize(("options", "kept"), [({}, [7, 8, 9]), ({"memory_window": 1}, [9])])
def test_memory_window_limits_the_notes_shown(server, agent, options, kept):
    ReflexionAgent(agent=agent, max_iterations=10, evaluator=scores(0.1), **options).run("Task")
    assert len(server.requests) == 19
    assert [n for n in range(10) if f"Note {n}." in server.requests[-1].text] == kept


def test_evaluator_is_called_on_every_repeat(server, agent):
    server.script("Same")
    result = ReflexionAgent(agent, 6, evaluator=lambda output, iteration: iteration / 10).run("Task")
    assert result.score_history == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]


async def awaited(output):
    return 1


@pytest.mark.parametrize(
    ("evaluator", "context"),
    [
        (lambda code: code == "Draft 1", {}),
        (lambda output: sum([0.9] * 7) / 7 - 1e-15, {}),
        (awaited, {}),
        (lambda text, criteria: criteria is None, {}),
        (lambda text, criteria: criteria == ["depth"], {"criteria": ["depth"]}),
        (lambda output, reference: output == reference, {"reference": "Draft 1"}),
        (lambda output, test_results: test_results == "mine", {"test_results": "mine"}),
        (lambda output, weight=1, *, iteration, size: (weight, iteration, size) == (1, 1, 2), {"size": 2}),
        (lambda output, **rest: rest == {"size": 2}, {"size": 2}),
    ],
)
def test_evaluators_arguments_are_filled_by_name(server, agent, evaluator, context):
    assert ReflexionAgent(agent, evaluator=evaluator).run("Task", **context).final_score == pytest.approx(1, abs=0.11)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("evaluator", "context", "named"),
    [
        (lambda solution, correct_answer: 1, {}, "correct_answer="),
        (lambda output, reference: 1, {}, "reference="),
        (lambda output: 1, {"refrence": "x"}, "refrence"),
    ],
)
def test_missing_or_unused_value_is_named_before_any_call(server, agent, evaluator, context, named):
    with pytest.raises(ValueError, match=named):
        ReflexionAgent(agent, evaluator=evaluator).run("Task", **context)
    assert not server.requests


@pytest.mark.parametrize("evaluator", [lambda o: None, lambda o: 7, lambda o: float("nan"), lambda o: 1 / 0])
def test_broken_evaluator_is_an_error_and_never_a_score(server, agent, evaluator):
    reflexion = ReflexionAgent(agent, evaluator=evaluator)
    with pytest.raises(CheckError, match="from 0 to 1|ZeroDivisionError"):
        reflexion.run("Task")
    assert (len(server.requests), reflexion.last_result.output) == (1, "Draft 1")


def test_evaluator_may_ask_another_agent(server, agent):
    server.script("Draft 1", "9 out of 10")
    judge = Agent(system_prompt="Mark it from 0 to 10")
    reflexion = ReflexionAgent(agent, evaluator=lambda output: checks.read_score(judge.run(f"Mark: {output}")))
    assert reflexion.run("Task").final_score == 0.9
    assert sent(server, "model") == ["gpt-4o", "gpt-4o-mini"]
    assert (system(server.requests[1]), user(server.requests[1])) == ("Mark it from 0 to 10", "Mark: Draft 1")


@pytest.mark.parametrize(
    ("prompt", "context", "filled"),
    [
        ("Look back:\n1. What held?\n2. What broke?", {}, "Look back:\n1. What held?\n2. What broke?"),
        ("Slips: {errors}", {}, "Slips: <lambda> scores the draft 0.5; the target is 0.9."),
        ("Holes: {gaps}", {}, "Holes: <lambda> scores the draft 0.5; the target is 0.9."),
        ("Yours: {your_output}\nModel: {reference}", {"reference": "{errors}"}, "Yours: Draft 1\nModel: {errors}"),
        ('Was {previous_output}, not {"a": 1} or x{2}', {}, 'Was Draft 1, not {"a": 1} or x{2}'),
    ],
)
def test_placeholders_are_filled_from_the_attempt_and_the_context(server, agent, prompt, context, filled):
    ReflexionAgent(agent=agent, evaluator=scores(0.5, 1), reflection_prompt=prompt).run("The task", **context)
    assert len(server.requests) == 3
    asked = user(server.requests[1])
    assert asked.startswith("The task")
    assert asked.endswith(filled)
    assert (asked.count("Draft 1"), asked.count("scores the draft")) == (1, 1)


def test_maths_evaluator_and_prompt_share_a_value_that_the_first_draft_never_sees(server, agent):
    server.script("50", "Note", "48")
    reflexion = ReflexionAgent(
        agent=agent,
        max_iterations=3,
        evaluator=lambda solution, correct_answer: float(float(solution) == correct_answer),
        reflection_prompt="You said {your_answer}; it is {correct_answer}.",
    )
    result = reflexion.run("Mean speed?", correct_answer=48)
    assert (result.final_output, result.final_score, len(server.requests)) == ("48", 1.0, 3)
    assert "48" not in server.requests[0].text
    assert holds(server.requests[1], "You said 50; it is 48.")


def search(query: str) -> str:
    """Finds sources."""
    return f"Three papers on {query}"


def cite(title: str) -> str:
    return f"[{title}]"


@pytest.mark.parametrize(
    ("blanks", "known", "options"),
    [
        (["clarity_score", "depth_score", "source_score", "structure_score"], "", {"target_score": 0.85}),
        (["feasibility", "completeness", "risk_management", "alignment"], "{gaps}", {}),
        (["good_aspects", "improvement_areas"], "{previous_output}", {}),
    ],
)
def test_one_judge_call_fills_the_placeholders_that_remain(server, blanks, known, options):
    values = {name: n for n, name in enumerate(blanks)}
    server.script("Draft 1", f"```json\n{json.dumps(values)}\n```", "Note", "Draft 2")
    reflexion = ReflexionAgent(
        agent=Agent(agent_name="Writer", system_prompt="Write", llm="gpt-4o", tools=[search, cite]),
        max_iterations=4,
        evaluator=lambda text, criteria: 0.5 if text == "Draft 1" else 0.9,
        reflection_prompt=known + "".join(f"\n{name}: {{{name}}}/10" for name in blanks),
        **options,
    )
    assert reflexion.run("Task").score_history == [0.5, 0.9]
    assert [len(tools or ()) for tools in sent(server, "tools")] == [2, 0, 0, 2]
    assert holds(server.requests[1], "Draft 1", *blanks)
    assert holds(server.requests[2], *(f"{name}: {value}/10" for name, value in values.items()))
    assert "{" not in server.requests[2].text


def test_placeholder_that_the_judge_leaves_out_is_unknown_with_a_warning(server, agent):
    server.script("Draft 1", "Pardon?", '{"depth": ["thin", "short"]}', "Note", "Draft 2")
    with pytest.warns(UserWarning, match="no value for clarity"):
        ReflexionAgent(agent, evaluator=scores(0, 1), reflection_prompt="{clarity} and {depth}").run("Task")
    assert holds(server.requests[3], "(unknown) and thin; short")


@pytest.mark.parametrize("style", REFLECTION_STYLES)
def test_reflection_styles_are_presets(server, agent, style):
    ReflexionAgent(agent, evaluator=scores(0, 1), reflection_style=style).run("Task")
    assert len(server.requests) == 3
    assert holds(server.requests[1], "Draft 1", style_prompt(style))


def test_comparative_style_shows_the_reference(server, agent):
    ReflexionAgent(agent, evaluator=scores(0, 1), reflection_style="comparative").run("Task", reference="The ideal")
    assert ["The ideal" in request.text for request in server.requests] == [False, True, False]


@pytest.mark.parametrize(
    ("values", "error", "best"),
    [((0.2, 0.6, 0.4), MaxIterationsReachedError, "Draft 2"), ((0.6, 0.6, 0.4), NoImprovementError, "Draft 1")],
)
def test_strict_run_that_falls_short_raises_with_the_best_attempt(server, agent, values, error, best):
    with pytest.raises(error, match="best score is 0.6") as caught:
        ReflexionAgent(agent, evaluator=scores(*values), strict=True).run("Task")
    assert (caught.value.best_attempt.output, caught.value.best_attempt.score) == (best, 0.6)
    assert pickle.loads(pickle.dumps(caught.value)).best_attempt == caught.value.result.best_attempt
    assert len(server.requests) == 5


def test_strict_run_that_reaches_the_target_returns(agent):
    assert ReflexionAgent(agent, evaluator=scores(1), strict=True).run("Task").final_output == "Draft 1"


def test_function_is_a_model_whose_cost_is_zero_with_a_warning():
    result = ReflexionAgent(Agent(llm=str.upper), evaluator=scores(1)).run("task")
    with pytest.warns(UserWarning, match="cost is unknown"):
        assert (result.final_output, result.estimated_cost) == ("TASK", 0.0)


def test_agent_runs_its_tools(server):
    server.script(Say(tools=[("search", {"query": "otters"})]), "Found them")
    assert Agent(llm="gpt-4o", tools=[search]).run("Task") == "Found them"
    assert holds(server.requests[1], "Three papers on otters")


def test_langchain_chat_model_and_tools_work(server):
    chat = pytest.importorskip("langchain_openai").ChatOpenAI(model="gpt-4o", base_url=server.url)
    tools = [pytest.importorskip("langchain_core.tools").tool(search), cite]
    server.script(Say(tools=[("search", {"query": "otters"})]), "Draft 1", "5/10", "Note", "Draft 2", "10/10")
    result = ReflexionAgent(Agent(system_prompt="Write", llm=chat, tools=tools)).run("Task")
    assert (result.final_output, result.score_history, len(server.requests)) == ("Draft 2", [0.5, 1], 6)
    assert holds(server.requests[1], "Write", "Three papers on otters")
    assert result.estimated_cost > 0
    offered = server.requests[0].body["tools"][0]["function"]
    assert (offered["description"], offered["parameters"]["required"]) == ("Finds sources.", ["query"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_iterations": 0}, "max_iterations"),
        ({"max_iterations": 2, "max_loops": 2}, "Give one"),
        ({"target_score": 90}, "target_score"),
        ({"memory_window": 0}, "memory_window"),
        ({"evaluator": "strict"}, "must be a function"),
        ({"evaluator": lambda: 1}, "first argument"),
        ({"reflection_style": "harsh"}, "no reflection style"),
        ({"reflection_style": "incremental", "reflection_prompt": "Think"}, "one or the other"),
        ({"verbose": True}, "verbose"),
    ],
)
def test_misuse_is_refused_at_once(agent, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ReflexionAgent(agent, **options)
