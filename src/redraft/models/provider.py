"""Sends requests to a named model through `pydantic_ai.direct`, which is imported at the first call."""

import os
from dataclasses import replace

from redraft.core.errors import CallFailed, ModelError
from redraft.core.records.messages import OnText, Reply, Request
from redraft.core.steps.budget import Budget
from redraft.core.steps.calls import Backend
from redraft.core.threads import in_thread
from redraft.models import local, prices
from redraft.models.model import Model, Target, split_name

_TIMEOUT = 120.0
# A CPU reads a long prompt for minutes before its first token, and requests queue behind each other.
_LOCAL_TIMEOUT = 1800.0
_VARIABLES = {"openai": "OPENAI", "openai-chat": "OPENAI", "anthropic": "ANTHROPIC"}


class ProviderBackend(Backend):
    takes_tools = True

    def __init__(self, model: Model) -> None:
        self.model = model
        self.name = model.name
        self.max_tokens = model.max_tokens
        self._provider, self._name_there = split_name(model.name)
        self.takes_edits = self._provider != "local"
        if self._provider == "local":
            local.check(model.name)

    def prepare(self, budget: Budget) -> None:
        if budget.usd is not None and self.most_cost(1, 1) is None:
            raise ValueError(
                f"The price of {self.name} is unknown, so a dollar budget cannot hold it. "
                "Give it with --price IN,OUT (price=), in dollars for a million tokens."
            )
        if self._provider in _VARIABLES:
            self._remote()
        elif self._provider != "local":
            from redraft.models.clients import connect

            connect(self._remote())

    def portable(self) -> "ProviderBackend":
        """With this process's address and key, for a machine whose environment lacks them."""
        if self._provider not in _VARIABLES:
            return self
        target = self._remote()
        return ProviderBackend(replace(self.model, base_url=target.base_url, api_key=target.api_key))

    def most_cost(self, input_tokens: int, output_tokens: int) -> float | None:
        return prices.most_cost(self.model, input_tokens, output_tokens)

    async def send(self, request: Request, on_text: OnText | None) -> Reply:
        target = await self._local() if self._provider == "local" else self._remote()
        from pydantic_ai import direct

        from redraft.models import adapter, clients, failures

        connection = clients.connect(target)
        arguments = adapter.arguments(self.model, target, request, connection)
        try:
            if on_text is None:
                return adapter.reply_from(await direct.model_request(**arguments), self.model)
            async with direct.model_request_stream(**arguments) as stream:
                async for event in stream:
                    if text := adapter.text_in(event):
                        await on_text(text)
                return adapter.reply_from(stream.get(), self.model)
        except Exception as error:
            if arguments["model_request_parameters"].output_object and failures.refuses_schemas(error):
                connection.takes_schemas = False  # The prompt states the shape too, and the reply is validated.
                raise CallFailed(f"{self.name} refused structured output.", retry=True, wait=0) from error
            raise failures.explain(error, self.name, target) from error

    async def _local(self) -> Target:
        endpoint = await in_thread(local.serve, self.name)
        timeout = self.model.timeout or _LOCAL_TIMEOUT
        return Target("local", self.name, f"{endpoint.url}/v1", endpoint.api_key, timeout)

    def _remote(self) -> Target:
        base_url, key = self.model.base_url, self.model.api_key
        if prefix := _VARIABLES.get(self._provider):
            base_url = base_url or os.environ.get(f"{prefix}_BASE_URL") or None
            key = (key or os.environ.get(f"{prefix}_API_KEY", "")).strip() or None
            if not (key or base_url):
                raise ModelError(f"{self.name} needs a key. Set {prefix}_API_KEY, or use --model local.", fatal=True)
            if key and not (key.isascii() and key.isprintable()):
                raise ModelError(f"The key for {self.name} holds a stray character. Copy it again.", fatal=True)
        return Target(self._provider, self._name_there, base_url, key, self.model.timeout or _TIMEOUT)
