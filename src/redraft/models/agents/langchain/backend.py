"""A LangChain chat model or runnable, or a compiled LangGraph graph, as a backend."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableSequence
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import ensure_config, merge_configs

from redraft.core.records.attachment import Attachment
from redraft.core.records.messages import Reply, Request, Tool, ToolCall
from redraft.core.steps.calls import Responder
from redraft.models.agents.foreign import ForeignBackend, as_text, is_instance
from redraft.models.agents.langchain.meter import Meter, Pricing, finish_of
from redraft.models.agents.langchain.shapes import Intake, intake_of, reply_in

_MEMO_FIELDS = {"content", "additional_kwargs", "response_metadata", "tool_calls", "invalid_tool_calls", "id"}


class RunnableBackend(ForeignBackend):
    def __init__(self, runnable: Any, pricing: Pricing) -> None:
        self._runnable = _without_checkpointers(runnable)
        self._pricing = pricing
        inner = _unbound(runnable)
        is_chat = isinstance(inner, BaseChatModel)
        self._intake = Intake(None, messages=True) if is_chat else intake_of(runnable)
        self.takes_tools = is_chat and hasattr(runnable, "bind_tools") and _binds_tools(inner)
        model = is_chat and (getattr(inner, "model_name", None) or getattr(inner, "model", None))
        self.name = f"{inner.get_name()}({model})" if isinstance(model, str) else str(inner.get_name())

    def check_media(self, attachments: Sequence[Attachment]) -> None:
        if not self._intake.messages:
            super().check_media(attachments)

    def plain(self) -> Responder:
        """A chain's prompt, parser and tools do not fit a verdict or a note, so its chat model answers alone."""
        model = _chat_model_in(self._runnable)
        return self if model is None or model is self._runnable else RunnableBackend(model, self._pricing)

    async def ask(self, request: Request) -> Reply:
        runnable, given, meter = self._runnable, self._intake.of(request), Meter(self._pricing)
        if request.tools:
            runnable = runnable.bind_tools(list(map(_definition, request.tools)))
        # Merged, so that the callbacks of a graph around this loop still hear of the call.
        output = await runnable.ainvoke(given, merge_configs(ensure_config(), {"callbacks": [meter]}))
        reply, used = _reply(reply_in(output, given, is_graph=_is_graph(runnable))), meter.usage()
        return replace(
            reply,
            finish=meter.finish if reply.finish == "whole" else reply.finish,
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            cost=used.cost,
            reasoning_tokens=used.reasoning_tokens,
        )


def _reply(output: Any) -> Reply:
    if not isinstance(output, AIMessage):
        return Reply(str(output.text if isinstance(output, BaseMessage) else as_text(output)))
    asked = [(call, json.dumps(call["args"])) for call in output.tool_calls]
    unreadable = [(call, call["args"] or "") for call in output.invalid_tool_calls]
    calls = [
        ToolCall(id=call["id"] or "", name=call["name"] or "", arguments=arguments)
        for call, arguments in (*asked, *unreadable)
    ]
    # The whole message goes back with the tool results, since it may hold signed reasoning.
    memo = output.model_dump(mode="json", include=_MEMO_FIELDS) if calls else None
    text = str(output.text or output.additional_kwargs.get("refusal") or "")
    return Reply(text, finish_of(output, output.response_metadata), calls, memo)


def _definition(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)}
    return {"type": "function", "function": function}


def _is_graph(runnable: Any) -> bool:
    return is_instance(runnable, "langgraph.pregel", "Pregel")


def _without_checkpointers(runnable: Any) -> Any:
    """Each attempt starts afresh, and none may land in one of the user's saved threads."""
    if isinstance(runnable, RunnableSequence):
        return RunnableSequence(*map(_without_checkpointers, runnable.steps), name=runnable.name)
    return runnable.copy({"checkpointer": False}) if _is_graph(runnable) else runnable


def _unbound(runnable: Any) -> Any:
    return _unbound(runnable.bound) if isinstance(runnable, RunnableBindingBase) else runnable


def _binds_tools(model: BaseChatModel) -> bool:
    return type(model).bind_tools is not BaseChatModel.bind_tools


def _chat_model_in(runnable: Any) -> Any:
    inner = _unbound(runnable)
    if isinstance(inner, RunnableSequence):
        return next(filter(None, map(_chat_model_in, reversed(inner.steps))), None)
    return inner if isinstance(inner, BaseChatModel) else None
