import pytest

from redraft import Loop, checks
from redraft.core.prompts.rendering import REFLECTION_STYLES, style_prompt
from redraft.testing import ScriptedModel, approve, reject

TRICKY = 'Use {x}, {output}, {task}, {draft} and {"a": {"b": 1}} \\1 %s'


def prompts_of(drafts, check=lambda draft: f"{draft} is wrong", task="Write", **options):
    worker = ScriptedModel(*drafts)
    Loop(worker, [check], **{"max_attempts": len(drafts)} | options).run(task)
    return worker.prompts


def test_rejection_with_no_reason_still_names_the_criterion():
    judge = ScriptedModel(reject(), approve())
    revision = prompts_of(["one", "two"], "Names an owner", judge=judge)[1]
    assert "Names an owner" in revision.partition("Its problems:")[2]


def test_problem_from_a_function_arrives_as_written_with_no_extra_call():
    prompts = prompts_of(["one", "two"], lambda draft: "the total column is missing")
    assert "- the total column is missing\n" in prompts[1]


@pytest.mark.parametrize("strategy", ["adaptive", "revise", "resample", "reflexion"])
def test_every_request_holds_the_task_and_starts_as_its_roles_first_did(strategy):
    worker, judge = ScriptedModel(*"abcdefg"), ScriptedModel(*[reject("x"), reject("y", "z")] * 2)
    Loop(worker, ["Is good"], judge=judge, strategy=strategy, instructions="Be brief").run(TRICKY)
    assert len(worker.prompts) >= 4
    assert all(TRICKY in prompt and "Be brief" in prompt for prompt in worker.prompts + judge.prompts)
    assert all(prompt.startswith(worker.prompts[0]) for prompt in worker.prompts)
    assert len({prompt.partition("<draft>")[0] for prompt in judge.prompts}) == 1


def test_default_prompts_add_no_taste_of_their_own():
    task = "Tell it in a small child's voice"
    worker = ScriptedModel("me go zoo", reject("longer"), "me go zoo today", approve())
    Loop(worker).run(task)
    assert worker.prompts[0] == task
    for taste in ("professional", "formal", "clarity", "concise", "accura", "polish", "grammar"):
        assert taste not in " ".join(worker.prompts).lower()


def test_placeholders_are_filled_in_one_pass():
    override = 'Mend {draft} like {"k": {output}} and {x}'
    revision = prompts_of([TRICKY, "two"], task=TRICKY, prompts={"revise": override})[1]
    assert revision.endswith(f'Mend <draft>\n{TRICKY}\n</draft> like {{"k": {{output}}}} and {{x}}')
    assert revision.startswith(TRICKY)


def test_override_that_leaves_out_the_essentials_still_gets_them(tmp_path):
    (tmp_path / "judge.md").write_text("Be harsh.\r\n", encoding="utf-16")
    judge = ScriptedModel(approve())
    prompts_of(["one"], "Is good", "The task", judge=judge, prompts={"judge": tmp_path / "judge.md"})
    assert all(part in judge.prompts[0] for part in ("The task", "Is good", "<draft>\none", '"pass"', "Be harsh."))


def test_built_ins_state_their_requirement_up_front_and_functions_do_not():
    worker = ScriptedModel("x")
    Loop(worker, [checks.words(max=9), checks.contains("Q3"), "Is kind", lambda d: "secret"], max_attempts=1).run(
        "Write"
    )
    assert worker.prompts == ['Write\n\nRequirements:\n- Use at most 9 words.\n- Include "Q3".\n- Is kind']


def test_adaptive_starts_afresh_with_the_known_problems_after_a_revision_that_did_not_help():
    _, revision, restart = prompts_of(["one", "two", "three"])
    assert "<draft>\none" in revision
    assert "<draft>" not in restart
    assert "- two is wrong\n- one is wrong" in restart


def test_revise_goes_back_to_the_best_draft():
    assert "<draft>\n0.6\n" in prompts_of(["0.6", "0.2", "0.1"], checks.score(float), strategy="revise")[2]


def test_resample_gives_no_feedback():
    assert prompts_of(["one", "two", "three"], strategy="resample") == ["Write"] * 3


def test_reflexion_shows_only_the_last_notes():
    worker = ScriptedModel("d1", "note-1", "d2", "note-2", "d3", "note-3", "d4")
    result = Loop(worker, [lambda draft: False], strategy="reflexion", memory_window=2).run("Write")
    assert [attempt.reflection for attempt in result.attempts] == ["note-1", "note-2", "note-3", None]
    assert "note-1" not in worker.prompts[-1]
    assert "- note-2\n- note-3" in worker.prompts[-1]
    assert result.usage.by_role["reflection"].calls == 3


@pytest.mark.parametrize("style", REFLECTION_STYLES)
def test_reflection_style_shapes_the_request_for_a_note(style):
    asking = prompts_of(["one", "note", "two"], strategy="reflexion", reflection_style=style, max_attempts=2)[1]
    assert asking.endswith(style_prompt(style))
    assert "one is wrong" in asking


def test_request_stays_bounded_and_every_check_is_heard():
    worker = ScriptedModel(*map(str, range(30)))
    flood = lambda draft: [f"{draft}-{n} " + "x" * 9000 for n in range(500)]  # noqa: E731
    Loop(worker, [flood, lambda draft: "the quiet one"], max_attempts=30).run("Write")
    assert max(map(len, worker.prompts)) < 13_000
    assert "the quiet one" in worker.prompts[1]


def test_own_draft_is_checked_first_and_costs_no_call_if_it_passes():
    result = Loop(ScriptedModel("mended"), [checks.contains("mended")]).run("Write", draft="broken")
    assert [attempt.draft for attempt in result.attempts] == ["broken", "mended"]
    assert Loop(ScriptedModel(), [checks.contains("ok")]).run("Write", draft="ok").usage.calls == 0


def test_worker_and_judge_both_see_the_history(server):
    server.script("Paris", approve())
    history = [{"role": "user", "content": "I live in France"}, {"role": "assistant", "content": "Noted"}]
    Loop("openai:m", ["Is right"]).run("What is our capital?", history=history)
    assert server.requests[0].body["messages"][:2] == history
    assert "I live in France" in server.requests[1].text


def test_reviser_may_be_a_function_of_the_draft_and_its_problems():
    loop = Loop(
        ScriptedModel("a"), [lambda d: [] if "!" in d else ["flat"]], reviser=lambda d, problems: f"{d}! {problems}"
    )
    result = loop.run("Write")
    assert (result.output, result.usage.calls) == ("a! ['flat']", 1)


def test_reviser_may_be_another_model():
    result = Loop(ScriptedModel("a"), [checks.contains("b")], reviser=ScriptedModel("b")).run("Write")
    assert {role: used.calls for role, used in result.usage.by_role.items()} == {"worker": 1, "reviser": 1}


def test_plan_is_made_once_and_shown_with_every_draft():
    worker = ScriptedModel("1. Think", "a", "b")
    result = Loop(worker, [checks.contains("b")], planning=True).run("Write")
    assert result.plan == "1. Think"
    assert ["1. Think" in prompt for prompt in worker.prompts] == [False, True, True]


@pytest.mark.parametrize("reply", ["<think>hm</think>\nthe text", "<draft>\nthe text\n</draft>"])
def test_thoughts_and_echoed_delimiters_are_not_part_of_the_draft(reply):
    assert Loop(ScriptedModel(reply), [checks.words(max=2)]).run("Write").output == "the text"
