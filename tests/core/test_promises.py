"""Best and checked, closed on doubt, and bounded, over random drafts, verdicts and failures."""

from hypothesis import given, settings
from hypothesis import strategies as st

from redraft import Budget, Loop, ModelError, Verdict
from redraft.testing import ScriptedModel, approve, cut_off, refusal, reject

TEXTS = [f"text-{letter}" for letter in "abcdef"]
NOT_WHOLE = {"half": cut_off("half"), "no": refusal("no"), "": ""}
STATUSES = {"passed", "exhausted", "stalled", "over_budget", "check_error", "model_error"}

replies = st.sampled_from([*TEXTS, *TEXTS, *NOT_WHOLE.values(), RuntimeError("down")])
code_outcomes = st.one_of(
    st.just((0, 1.0)),
    st.tuples(st.integers(0, 2), st.sampled_from([0.0, 0.5, 1.0])),
    st.sampled_from([(1, 0.5), "crash"]),
)
judge_outcomes = st.sampled_from([0, 1, 1, 2, 2, "garbled"])


@settings(max_examples=400)
@given(
    script=st.lists(replies, min_size=12, max_size=12),
    code=st.fixed_dictionaries(dict.fromkeys(TEXTS, code_outcomes)),
    opinions=st.fixed_dictionaries(dict.fromkeys(TEXTS, judge_outcomes)),
    strategy=st.sampled_from(["adaptive", "revise", "resample", "reflexion"]),
    max_attempts=st.integers(1, 6),
    patience=st.none() | st.integers(1, 3),
    calls=st.none() | st.integers(0, 12),
)
def test_promises_hold(script, code, opinions, strategy, max_attempts, patience, calls):
    seen, judged = [], []

    def check(draft):
        seen.append(draft)
        count, score = code[draft]  # "crash" does not unpack.
        return Verdict(["wrong"] * count, score)

    def judge(prompt):
        judged.append(draft := next(text for text in TEXTS if text in prompt))
        opinion = opinions[draft]
        return "Sure!" if opinion == "garbled" else reject(*["weak"] * opinion) if opinion else approve()

    def merit(draft):
        """The order of the design, worked out from the script and not from the result."""
        if draft in NOT_WHOLE:
            return (False, False)
        if code[draft] == "crash" or (code[draft][0] == 0 and opinions[draft] == "garbled"):
            return (False, True, False)
        problems, score = code[draft]
        if problems:
            return (False, True, True, False, score, -problems)
        return (opinions[draft] == 0, True, True, True, (score + (opinions[draft] == 0)) / 2, -opinions[draft])

    worker = ScriptedModel(*script)
    limits = {"max_attempts": max_attempts, "patience": patience, "budget": Budget(calls=calls)}
    try:
        result = Loop(worker, [check, "Is good"], judge=judge, strategy=strategy, **limits).run("Write")
    except ModelError:
        assert isinstance(script[0], RuntimeError)
        return

    assert result.status in STATUSES
    assert len(result.attempts) <= max_attempts
    assert len(worker.prompts) + len(judged) <= (4 * max_attempts if calls is None else calls)
    assert len(seen) == len(set(seen))

    drafts = [attempt.draft for attempt in result.attempts]
    if result.status == "over_budget" and drafts and result.attempts[-1].error:
        drafts.pop()  # The budget ended before its verdict, so it has shown no merit.
    if any(draft in TEXTS for draft in drafts):
        assert merit(result.output) == max(map(merit, drafts))
        assert result.output in seen
    assert result.passed == any(merit(draft)[0] for draft in drafts)

    doubtful = [draft for draft in drafts if merit(draft) == (False, True, False)]
    assert (result.status == "check_error") == bool(doubtful)
    assert doubtful in ([], drafts[-1:])
