"""Watches the model calls inside a LangChain runnable, for their tokens, price and finish reason."""

from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langchain_core.outputs import LLMResult

from redraft.core.records.attempt import Finish
from redraft.core.records.usage import Usage, total
from redraft.models.finishes import finish_for

Pricing = Callable[[str, int, int, int, int], float | None]
"""Dollars for `provider:model` and its input, output, cache-read and cache-write tokens."""

_PROVIDERS = {"google_genai": "google", "google_vertexai": "google", "mistralai": "mistral", "amazon_bedrock": "aws"}
# Each provider's package has its own key.
_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")


class Meter(BaseCallbackHandler):
    run_inline = True

    def __init__(self, pricing: Pricing) -> None:
        self.finish: Finish = "whole"
        """Of the last call, which a parser further down a chain would hide."""
        self._pricing = pricing
        self._asked: dict[UUID, Mapping[str, Any]] = {}
        self._calls: list[tuple[str | None, Mapping[str, Any]]] = []

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **more: Any) -> None:
        self._asked[run_id] = more.get("metadata") or {}

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **more: Any) -> None:
        for first, *_ in filter(None, response.generations):
            message = getattr(first, "message", None) or AIMessage(first.text)
            told = {**(first.generation_info or {}), **message.response_metadata}
            self.finish = finish_of(message, told)
            name = _model_name(self._asked.get(run_id, {}), told)
            self._calls.append((name, getattr(message, "usage_metadata", None) or {}))

    def usage(self) -> Usage:
        if not self._calls:
            return Usage(cost=None)  # It may have called a model in a way that LangChain does not see.
        return total(("", self._usage_of(name, counts)) for name, counts in self._calls)

    def _usage_of(self, name: str | None, counts: Mapping[str, Any]) -> Usage:
        read, written = counts.get("input_tokens", 0), counts.get("output_tokens", 0)
        cached = [counts.get("input_token_details", {}).get(key) or 0 for key in ("cache_read", "cache_creation")]
        cost = self._pricing(name, read, written, cached[0], cached[1]) if name and read + written else None
        reasoning = counts.get("output_token_details", {}).get("reasoning") or 0
        return Usage(1, read, written, cost, reasoning_tokens=reasoning)


def finish_of(message: Any, told: Mapping[str, Any]) -> Finish:
    reason = next((str(told[key]) for key in _REASON_KEYS if told.get(key)), "stop")
    return "refused" if message.additional_kwargs.get("refusal") else finish_for(reason)


def _model_name(asked: Mapping[str, Any], told: Mapping[str, Any]) -> str | None:
    provider = told.get("model_provider") or asked.get("ls_provider")
    model = told.get("model_name") or asked.get("ls_model_name")
    return f"{_PROVIDERS.get(provider, provider)}:{model}" if provider and model else None
