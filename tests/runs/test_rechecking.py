"""A stored verdict does not outlive its check, and no draft is paid for twice."""

import pytest
from pydantic import BaseModel, field_validator

from redraft import Action, Budget, Loop, Pipeline, checks, run_batch
from redraft.testing import ScriptedModel, approve, cut_off

pytestmark = pytest.mark.usefixtures("folder")


def without(banned):
    def clean(draft):
        return [f"Drop {word}" for word in banned if word in draft]

    return clean


def run(listed, *replies, **options):
    return Loop(ScriptedModel(*replies, price=(1, 1)), listed, journal="j.db", **options).run("Write", run_id="r")


def test_a_stored_pass_that_now_fails_goes_on_from_its_drafts():
    banned = []
    first = run([without(banned), "Is kind"], "so cheap", approve())
    assert run([without(banned), "Is kind"]) == first
    banned.append("cheap")
    result = run([without(banned), "Is kind"], "good value", approve())
    assert ([attempt.draft for attempt in result.attempts], result.passed) == (["so cheap", "good value"], True)


def test_a_stored_pass_that_now_fails_stays_within_max_attempts():
    run(without([]), "so cheap", max_attempts=1)
    assert run(without(["cheap"]), max_attempts=1).status == "exhausted"


def test_a_stored_failure_that_now_passes_costs_nothing():
    run(without(["a"]), "a 1", "a 2", max_attempts=2)
    assert run(without([]), max_attempts=2).passed


def test_a_check_whose_code_changed_keeps_the_drafts_and_the_judges_verdicts():
    def clean(draft):
        return len(draft) > 1

    run([without([]), "Is kind"], "fine", approve())
    assert run([clean, "Is kind"]).passed


def test_a_person_is_not_asked_again():
    asked = []
    listed = [without([]), checks.person(lambda draft: asked.append(draft) or True)]
    assert run(listed, "fine") == run(listed)
    assert asked == ["fine"]


def test_a_tightened_validator_checks_the_draft_again():
    least = [0]

    class Order(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def enough(cls, n):
            assert n >= least[0]
            return n

    run(checks.schema(Order), '{"n": 1}')
    least[0] = 5
    assert run(checks.schema(Order), '{"n": 7}').value.n == 7


def test_a_batch_keeps_its_drafts_when_a_check_is_mended_renamed_or_added():
    def batch(listed, worker):
        loop = Loop(worker, listed, judge=ScriptedModel(*[approve()] * judged), journal="j.db")
        return [each.status for each in run_batch(loop, ["1", "0", "2"], "Row {n}", concurrency=1, batch_id="b")]

    judged = 2
    crashing = [lambda draft: 1 / int(draft) > 0, "Is a number"]
    assert batch(crashing, ScriptedModel("1", "0", "2")) == ["passed", "check_error", "passed"]
    judged = 1
    assert batch([checks.words(max=1), without([]), "Is a number"], ScriptedModel()) == ["passed"] * 3


def test_a_stalled_run_goes_on_with_more_patience():
    assert run(checks.contains("ok"), "a", "b", patience=1).status == "stalled"
    assert run(checks.contains("ok"), patience=1).status == "stalled"
    assert run(checks.contains("ok"), "ok", patience=2).passed


def test_a_last_draft_that_was_cut_off_is_asked_for_again_with_another_budget():
    def with_budget(usd, *replies):
        return run(checks.contains("ok"), *replies, max_attempts=1, budget=Budget(usd=usd))

    assert with_budget(1, cut_off("o")) == with_budget(1)
    result = with_budget(2, "ok")
    assert (result.passed, len(result.attempts), result.usage.calls) == (True, 1, 2)


def pipeline(banned, sent, *replies, **options):
    loop = Loop(ScriptedModel(*replies), without(banned), journal="j.db", **options)
    return Pipeline(loop, Action(lambda draft: sent.append(draft), name="send", risky=True))


def test_nothing_is_checked_or_done_again_once_an_action_was_approved():
    sent = []
    pipeline([], sent, "so cheap").run("Write", run_id="r")
    pipeline([], sent).approve("r")
    assert (pipeline(["cheap"], sent).run("Write", run_id="r").status, sent) == ("passed", ["so cheap"])


def test_a_waiting_draft_that_now_fails_cannot_be_approved():
    sent = []
    old = pipeline([], sent, "so cheap").run("Write", run_id="r").pending
    assert pipeline(["cheap"], sent, max_attempts=1).run("Write", run_id="r").status == "exhausted"
    with pytest.raises(ValueError, match="no longer passes"):
        pipeline([], sent).approve("r")
    assert pipeline(["cheap"], sent, "good value").run("Write", run_id="r").pending.draft == "good value"
    with pytest.raises(ValueError, match="no longer passes"):
        pipeline([], sent).approve("r", hash=old.hash)
    assert (pipeline([], sent).approve("r").passed, sent) == (True, ["good value"])
