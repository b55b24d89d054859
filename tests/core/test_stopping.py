import asyncio
import json

import pytest

from redraft import Loop, checks
from redraft.testing import ScriptedModel, approve, cut_off, refusal, reject

UNDECIDED = json.dumps({"problems": ["stiff"], "pass": "partly"})


@pytest.mark.parametrize("reply", [refusal("I will not judge this"), UNDECIDED])
@pytest.mark.parametrize("asynchronous", [False, True])
def test_unreadable_judge_is_asked_once_more_then_is_a_check_error(reply, asynchronous):
    worker, judge = ScriptedModel("draft"), ScriptedModel(reply, reply)
    loop = Loop(worker, ["Is clear"], judge=judge)
    result = asyncio.run(loop.arun("Write")) if asynchronous else loop.run("Write")
    assert (result.status, result.passed, result.output) == ("check_error", False, "draft")
    assert (len(worker.prompts), len(judge.prompts), result.usage.by_role["judge"].calls) == (1, 2, 2)
    assert result.best.verdicts[0].raw in ("I will not judge this", UNDECIDED)
    assert result.best.verdicts[0].score is None


def test_readable_answer_to_the_re_ask_counts():
    judge = ScriptedModel("Looks fine", approve())
    assert Loop(ScriptedModel("draft"), ["Is clear"], judge=judge).run("Write").passed
    assert judge.prompts[1].startswith(judge.prompts[0])


def test_null_content_costs_at_most_max_attempts_calls(server):
    server.script(None)
    result = Loop("openai:m", ["Is clear"], max_attempts=3).run("Write")
    assert (result.passed, len(server.requests), result.problems) == (False, 3, ("The reply was empty.",))


def test_passing_first_draft_needs_no_second_draft_or_reflection():
    result = Loop(ScriptedModel("fine"), [checks.contains("fine")], strategy="reflexion").run("Write")
    assert (result.status, result.usage.calls, result.best.reflection) == ("passed", 1, None)


@pytest.mark.parametrize("strategy", ["adaptive", "revise"])
def test_repeated_draft_is_judged_once_and_stalls_at_the_fourth(strategy):
    worker, judge = ScriptedModel(*["same"] * 10), ScriptedModel(reject("dull"))
    result = Loop(worker, ["Is lively"], judge=judge, max_attempts=10, strategy=strategy).run("Write")
    assert (result.status, len(result.attempts), len(judge.prompts)) == ("stalled", 4, 1)
    assert len(set(worker.prompts)) == 4


def test_new_draft_resets_the_count_of_repeats():
    worker = ScriptedModel("a", "a", "a", "b", "b", "b", "done")
    assert Loop(worker, [checks.contains("done")], max_attempts=10).run("Write").passed


def test_message_at_the_limit_names_the_check_and_the_flag():
    result = Loop(ScriptedModel("a b", "c d"), [checks.words(max=1), checks.excludes("z")], max_attempts=2).run("Write")
    assert result.status == "exhausted"
    assert "Still failing: words." in result.message
    assert "--max-attempts" in result.message


def test_patience_counts_attempts_since_the_last_gain():
    worker = ScriptedModel("0.1", "0.3", "0.2", "0.30", "0.9")
    result = Loop(worker, [checks.score(float)], max_attempts=9, patience=2).run("Write")
    assert (result.status, len(result.attempts), result.output) == ("stalled", 4, "0.3")


def test_min_attempts_goes_on_after_a_pass_and_keeps_it():
    worker = ScriptedModel("good", "bad", RuntimeError("down"))
    result = Loop(worker, [checks.contains("good")], min_attempts=3).run("Write")
    assert (result.status, result.output, len(result.attempts), result.warnings) == ("passed", "good", 2, ("down",))


@pytest.mark.parametrize(
    "options",
    [
        {"max_attempts": 0},
        {"max_attempts": -1},
        {"max_attempts": 2.5},
        {"max_attempts": True},
        {"min_attempts": 5},
        {"patience": 0},
        {"memory_window": 0},
        {"strategy": "magic"},
        {"budget": 5},
        {"prompts": {"critic": "x"}},
        {"prompts": {"judge": ""}},
        {"checks": [7]},
        {"checks": [""]},
        {"checks": [checks.words]},
        {"checks": [lambda: True]},
        {"judge": 3},
        {"lessons": " "},
        {"reflection_style": "comparative"},
        {"strategy": "reflexion", "reflection_style": "rude"},
    ],
)
def test_misuse_is_refused_before_any_call(options):
    with pytest.raises(ValueError):
        Loop(ScriptedModel(), **options)


@pytest.mark.parametrize(
    "arguments",
    [{"task": " "}, {"task": None}, {"task": "x" * 4_000_001}, {"history": ["hi"]}, {"draft": 3}, {"run_id": "a\nb"}],
)
def test_bad_input_to_a_run_is_refused_before_any_call(arguments):
    worker = ScriptedModel()
    with pytest.raises(ValueError):
        Loop(worker).run(**{"task": "Write"} | arguments)
    assert worker.prompts == []


@pytest.mark.parametrize(
    ("replies", "advice"),
    [([cut_off("a"), cut_off("b")], "--max-tokens"), ([refusal("a"), refusal("b")], "refused"), (["", " "], "empty")],
)
def test_advice_names_the_real_cause_when_no_reply_was_whole(replies, advice):
    message = Loop(ScriptedModel(*replies), checks.contains("ok"), max_attempts=2).run("Write").message
    assert advice in message
    assert "--max-attempts" not in message
