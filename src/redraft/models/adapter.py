"""Converts our request to Pydantic AI's types, and its response to our reply."""

from collections.abc import Sequence
from typing import Any, cast

from pydantic_ai import messages as wire
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from redraft.core.records.attempt import Finish
from redraft.core.records.messages import Message, Reply, Request, ToolCall
from redraft.models import prices
from redraft.models.clients import Connection
from redraft.models.model import Model, Target

# Anthropic requires a limit. Without one, a small local model can ramble until its context is full.
_DEFAULT_MAX_TOKENS = {"anthropic": 8192, "local": 1024}
# Anthropic caches nothing under 1,024 tokens, and charges extra for writing to its cache.
_SHORTEST_CACHED_PREFIX = 4096
_FINISHES: dict[str | None, Finish] = {"stop": "whole", "tool_call": "whole", "content_filter": "refused"}
_MEMO_FIELDS = ("content", "id", "signature", "provider_name", "provider_details")


def arguments(model: Model, target: Target, request: Request, connection: Connection) -> dict[str, Any]:
    """For `pydantic_ai.direct`."""
    return {
        "model": connection.client,
        "messages": _messages(request.messages, mark_cache=target.provider == "anthropic"),
        "model_settings": _settings(model, target, request, connection),
        "model_request_parameters": _parameters(request, connection, target),
        "instrument": False,
    }


def _settings(model: Model, target: Target, request: Request, connection: Connection) -> ModelSettings:
    settings: dict[str, Any] = {
        "max_tokens": request.max_tokens or model.max_tokens or _DEFAULT_MAX_TOKENS.get(target.provider),
        "temperature": model.temperature,
        "seed": None if model.seed is None else model.seed + request.sample,
        "tool_choice": "none" if request.tools_spent else None,
        **({"max_retries": 0, "timeout": target.timeout} if connection.sdk_retries else {}),
    }
    if target.provider == "anthropic" and model.temperature is not None:
        settings["extra_headers"] = {"anthropic-version": "2023-06-01"}  # Later versions take no temperature.
    return cast(ModelSettings, {name: value for name, value in settings.items() if value is not None})


def _parameters(request: Request, connection: Connection, target: Target) -> ModelRequestParameters:
    tools = [
        ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=dict(tool.parameters))
        for tool in request.tools
    ]
    # On a local server the schema's grammar would leave no way to call a tool.
    allowed = connection.takes_schemas and not (tools and target.base_url)
    if request.schema and allowed and connection.client.profile.get("supports_json_schema_output"):
        output = OutputObjectDefinition(dict(request.schema), name="reply", strict=True)
        return ModelRequestParameters(function_tools=tools, output_mode="native", output_object=output)
    return ModelRequestParameters(function_tools=tools)


def _messages(messages: Sequence[Message], *, mark_cache: bool) -> list[wire.ModelMessage]:
    converted: list[wire.ModelMessage] = []
    for message in messages:
        if message.role == "assistant":
            converted.append(_response(message))
        elif converted and isinstance(previous := converted[-1], wire.ModelRequest):
            previous.parts = [*previous.parts, _part(message, mark_cache)]
        else:
            converted.append(wire.ModelRequest([_part(message, mark_cache)]))
    return converted


def _part(message: Message, mark_cache: bool) -> wire.ModelRequestPart:
    if message.answers:
        return wire.ToolReturnPart(message.answers["name"], message.content, message.answers["id"])
    if message.role == "system":
        return wire.SystemPromptPart(message.content)
    if mark_cache and message.shared >= _SHORTEST_CACHED_PREFIX:
        shared, rest = message.content[: message.shared], message.content[message.shared :]
        return wire.UserPromptPart([shared, wire.CachePoint(), *([rest] if rest else [])])
    return wire.UserPromptPart(message.content)


def _response(message: Message) -> wire.ModelResponse:
    parts: list[wire.ModelResponsePart] = [wire.TextPart(message.content)] if message.content else []
    if message.reply is None:
        return wire.ModelResponse(parts)
    memo = message.reply.memo
    calls = [
        wire.ToolCallPart(call["name"], call["arguments"], call["id"], **extra)
        for call, extra in zip(message.reply.tool_calls, memo["calls"], strict=True)
    ]
    thoughts = [wire.ThinkingPart(**thought) for thought in memo["thoughts"]]
    return wire.ModelResponse([*thoughts, *parts, *calls], provider_name=memo["provider"])


def text_in(event: object) -> str:
    if isinstance(event, wire.PartStartEvent) and isinstance(event.part, wire.TextPart):
        return event.part.content
    if isinstance(event, wire.PartDeltaEvent) and isinstance(event.delta, wire.TextPartDelta):
        return event.delta.content_delta
    return ""


def reply_from(response: wire.ModelResponse, model: Model) -> Reply:
    text = "".join(part.content for part in response.parts if isinstance(part, wire.TextPart))
    refusal = (response.provider_details or {}).get("refusal")
    calls = response.tool_calls
    used = response.usage
    cost = prices.cost(model, used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens)
    if not (used.input_tokens or used.output_tokens) and prices.most_cost(model, 1, 1) != 0:
        cost = None  # A server that reports no usage has not made the call free.
    return Reply(
        text or str(refusal or ""),
        # A finish reason that we do not know is not a finished draft.
        "refused" if refusal else _FINISHES.get(response.finish_reason, "cut_off"),
        [ToolCall(id=call.tool_call_id, name=call.tool_name, arguments=_arguments(call)) for call in calls],
        _memo(response) if calls else None,
        used.input_tokens,
        used.output_tokens,
        cost,
    )


def _arguments(call: wire.ToolCallPart) -> str:
    return call.args if isinstance(call.args, str) and call.args else call.args_as_json_str()


def _memo(response: wire.ModelResponse) -> dict[str, Any]:
    """Reasoning models refuse tool results that come without the signed reasoning behind the calls."""

    def fields(part: object, names: Sequence[str]) -> dict[str, Any]:
        return {name: getattr(part, name) for name in names}

    return {
        "provider": response.provider_name,
        "thoughts": [fields(p, _MEMO_FIELDS) for p in response.parts if isinstance(p, wire.ThinkingPart)],
        "calls": [fields(call, ("id", "provider_name", "provider_details")) for call in response.tool_calls],
    }
