import asyncio
import dataclasses
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from redraft import Budget, Loop, ModelError, acompare, aevaluate, arun_batch, checks, run_batch
from redraft.testing import ScriptedModel, approve, reject


def echo_twice(prompt):
    mark = re.search(r"task-\d+", prompt)[0]
    assert set(re.findall(r"task-\d+", prompt)) == {mark}
    return f"{mark} done" if "<draft>" in prompt else mark


def test_worker_that_can_only_be_called_works():
    class Opaque:
        __slots__ = ()

        def __call__(self, prompt):
            return "fine"

    result = Loop(Opaque(), [checks.contains("fine")]).run("Write")
    assert (result.passed, result.usage.calls, result.usage.cost) == (True, 1, None)


def test_worker_that_returns_no_text_says_what_to_return():
    with pytest.raises(ModelError, match="returned dict"):
        Loop(lambda prompt: {}).run("Write")


def test_a_hundred_tasks_share_one_loop_and_none_sees_another():
    async def worker(prompt):
        await asyncio.sleep(0)
        return echo_twice(prompt)

    loop, tasks = Loop(worker, [checks.contains("done")]), [f"task-{n}" for n in range(100)]

    async def all_at_once():
        return await asyncio.gather(*map(loop.arun, tasks))

    with ThreadPoolExecutor(20) as threads:
        for results in (asyncio.run(all_at_once()), list(threads.map(loop.run, tasks))):
            assert [result.output for result in results] == [f"{task} done" for task in tasks]
            assert {result.usage.calls for result in results} == {2}


def test_run_works_inside_a_running_event_loop_and_inside_a_check():
    async def check(draft):
        return Loop(ScriptedModel("inner"), [checks.contains("inner")]).run("Write").passed

    async def main():
        return Loop(ScriptedModel("outer"), [check]).run("Write")

    assert asyncio.run(main()).passed


def test_loop_cannot_be_changed():
    with pytest.raises(AttributeError):
        Loop(ScriptedModel()).max_attempts = 9


def test_stream_and_on_event_give_the_same_frozen_events():
    heard = []
    worker = ScriptedModel("one", reject("x"), "note", "two", approve())
    events = list(Loop(worker, ["Is good"], strategy="reflexion", on_event=heard.append).stream("Write"))
    an_attempt = ["text", "draft", "verdict", "attempt"]
    assert [event.kind for event in events] == [*an_attempt, "reflection", *an_attempt, "result"]
    assert (events, events[-1].result.output) == (heard, "two")
    with pytest.raises(dataclasses.FrozenInstanceError):
        events[0].text = "changed"


def test_closing_a_stream_stops_the_run():
    worker = ScriptedModel(*"abcd")
    stream = Loop(worker, [lambda draft: False]).stream("Write")
    next(event for event in stream if event.kind == "verdict")
    stream.close()
    assert len(worker.prompts) == 1


def test_async_stream_raises_what_the_run_raised():
    async def main():
        return [event async for event in Loop(ScriptedModel(RuntimeError("down"))).astream("Write")]

    with pytest.raises(ModelError, match="down"):
        asyncio.run(main())


def test_streamed_output_is_only_the_final_text():
    chunks = list(Loop(ScriptedModel("bad", " the  good\none "), [checks.contains("good")]).stream_output("Write"))
    assert ("".join(chunks), len(chunks)) == (" the  good\none ", 4)


def test_async_forms_give_what_the_sync_ones_do():
    loop = Loop(lambda prompt: "ok then", [checks.contains("ok")])

    async def main():
        assert [chunk async for chunk in loop.astream_output("Write")] == list(loop.stream_output("Write"))
        assert [result.output for result in await arun_batch(loop, ["a"], task="{it}")] == ["ok then"]
        assert (await acompare(loop, ["a"], task="{it}")).strategies["single"]["solved"] == 1
        assert (await aevaluate("no", [checks.contains("ok")])).problems

    asyncio.run(main())


def test_listener_that_raises_does_not_lose_the_run():
    result = Loop(ScriptedModel("ok"), [checks.contains("ok")], on_event=lambda event: 1 / 0).run("Write")
    assert result.passed
    assert "ZeroDivisionError" in result.warnings[0]


def test_loop_as_a_worker_is_counted_and_budgeted_with_the_outer_one():
    def outer(**options):
        inner = Loop(ScriptedModel("a", "short", "short and kind"), [checks.contains("short")])
        return Loop(inner, [checks.contains("kind")], **options).run("Write")

    assert (outer().output, outer().usage.calls) == ("short and kind", 3)
    capped = outer(budget=Budget(calls=2))
    assert (capped.status, capped.output, capped.usage.calls) == ("over_budget", "short", 2)


def test_result_turns_into_json():
    result = Loop(ScriptedModel("a", "b", price=(1, 2)), [checks.contains("b")]).run("Write", run_id="r1")
    stored = json.loads(json.dumps(result.to_dict()))
    assert (stored["output"], stored["status"], stored["run_id"], len(stored["attempts"])) == ("b", "passed", "r1", 2)
    assert stored["usage"]["cost"] == pytest.approx(sum(attempt.usage.cost for attempt in result.attempts))


def test_result_shows_itself_in_a_notebook_with_its_markup_as_text():
    page = Loop(ScriptedModel("<b>ok</b>"), [checks.contains("ok")]).run("Write")._repr_html_()
    assert ("&lt;b&gt;ok" in page, "<b>ok" in page) == (True, False)


def test_worker_that_exits_ends_its_own_call_and_later_runs_still_work():
    loop = Loop(lambda prompt: sys.exit(7))
    for start in (lambda: list(loop.stream("Write")), lambda: run_batch(loop, ["a"], task="{it}")):
        with pytest.raises(SystemExit):
            start()
    assert Loop(ScriptedModel("ok"), [checks.contains("ok")]).run("Write").passed
