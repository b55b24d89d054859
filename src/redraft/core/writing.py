"""Gets one draft from the worker, running the tools that it calls on the way."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from redraft.core.errors import ModelError, describe
from redraft.core.identity import name_of
from redraft.core.job import Job
from redraft.core.judging.reading import without_thought
from redraft.core.prompts.brief import Brief
from redraft.core.prompts.rendering import shorten
from redraft.core.records.attempt import Finish
from redraft.core.records.messages import Message, Reply, Request, Tool, ToolCall
from redraft.core.steps.calls import Responder
from redraft.core.steps.run import Run, StepResult
from redraft.core.strategies import Move
from redraft.core.threads import call

_LONGEST_TOOL_RESULT = 20_000
_TOOLS_SPENT = "Not run: the limit on tool calls is reached. Answer with what you have."
_ECHOED_DELIMITERS = re.compile(r"\s*<(draft(?:-\d+)?)>\n?(.*?)\n?</\1>\s*", re.DOTALL)
# Only the stock sentence on its own: a longer text may be the very refusal that the task asked for.
_STOCK_REFUSAL = re.compile(
    r"(?:(?:I['’]m|I am) sorry|Sorry|I apologi[sz]e)?,? ?(?:but )?"
    r"I(?: can['’]t| cannot| won['’]t|['’]m unable to| am unable to) "
    r"(?:help|assist|comply)(?: you)? with (?:that|this)(?: request)?\.?",
    re.IGNORECASE,
)


class Written(NamedTuple):
    text: str
    finish: Finish
    tool_results: Sequence[str] = ()


def first_request(job: Job, brief: Brief) -> Request:
    schema = next((check.output_schema for check in job.checks if check.output_schema), None)
    return Request(job.prompts.write(brief, Move(), ()), schema, job.tools)


async def write(job: Job, run: Run, brief: Brief, move: Move, notes: Sequence[str]) -> Written:
    reviser = job.reviser if move.base or move.problems else None
    if move.base and callable(reviser):
        return await _revise_by_function(reviser, run, move.base.draft, move.base.problems)
    model, role = (reviser, "reviser") if isinstance(reviser, Responder) else (job.worker, "worker")
    request = replace(first_request(job, brief), messages=job.prompts.write(brief, move, notes), sample=run.number - 1)
    return await converse(model, role, run, request, job.limits.max_tool_calls)


async def converse(model: Responder, role: str, run: Run, request: Request, max_tool_calls: int) -> Written:
    results: list[str] = []
    for turn in itertools.count(1):
        reply = await model.respond(run, f"draft-{turn}", role, request, live=True)
        if not reply.tool_calls or reply.finish in ("cut_off", "refused"):
            break
        if request.tools_spent:
            return Written(reply.text, "cut_off" if reply.text.strip() else "empty", results)
        messages = [Message("assistant", reply.text, reply=reply)]
        for tool_call in reply.tool_calls:
            result = _TOOLS_SPENT
            if len(results) < max_tool_calls:
                result = await _call_tool(run, f"tool-{len(results) + 1}", tool_call, request.tools)
                results.append(f"{tool_call['name']}({shorten(tool_call['arguments'], 1000)}) -> {result}")
            messages.append(Message("tool", result, answers=tool_call))
        spent = len(results) >= max_tool_calls
        request = replace(request, messages=(*request.messages, *messages), tools_spent=spent)
    return written_from(reply)._replace(tool_results=results)


def written_from(reply: Reply) -> Written:
    text = without_thought(reply.text)
    if echoed := _ECHOED_DELIMITERS.fullmatch(text):
        text = echoed[2]
    if reply.finish != "whole":
        return Written(text, reply.finish)
    if _STOCK_REFUSAL.fullmatch(text.strip()):
        return Written(text, "refused")
    return Written(text, "whole" if text.strip() else "empty")


async def _call_tool(run: Run, key: str, tool_call: ToolCall, tools: Sequence[Tool]) -> str:
    async def work() -> StepResult:
        tool = next((tool for tool in tools if tool.name == tool_call["name"]), None)
        if tool is None:
            return StepResult(f"Error: there is no such tool. There are: {', '.join(t.name for t in tools) or 'none'}.")
        try:
            result = await tool.call(tool_call["arguments"])
        except Exception as error:  # The model can often recover, once it is told.
            result = f"Error: {describe(error)}"
        return StepResult(shorten(result, _LONGEST_TOOL_RESULT))

    return str(await run.step(key, work, kind="tool", name=tool_call["name"], about=tool_call))


async def _revise_by_function(reviser: Callable[..., Any], run: Run, draft: str, problems: Sequence[str]) -> Written:
    async def work() -> StepResult:
        try:
            text = await call(reviser, draft, list(problems))
        except Exception as error:
            raise ModelError(f"The reviser {name_of(reviser)} raised {describe(error)}") from error
        if not isinstance(text, str):
            raise ModelError(f"The reviser {name_of(reviser)} returned {type(text).__name__}. Return a string.")
        return StepResult(text)

    return written_from(Reply(await run.step("draft-1", work, kind="revision", name=name_of(reviser))))
