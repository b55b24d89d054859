"""Opens a provider's client, once for each event loop, with the SDK's own retries off."""

import asyncio
import inspect
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx2
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model as Client
from pydantic_ai.models import infer_model
from pydantic_ai.providers import infer_provider, infer_provider_class

from redraft.core.errors import ModelError
from redraft.models.model import Target

_NO_KEY = "no-key-was-given"
# Stated, because the SDKs would take a variable that is set but empty for an address.
_HOMES = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


@dataclass
class Connection:
    client: Client
    sdk_retries: bool = False
    """Whether each request must turn them off. Doing so copies the client, which costs time."""
    takes_schemas: bool = True


@dataclass
class _Pool:
    connections: dict[Target, Connection] = field(default_factory=dict)
    transports: list[httpx2.AsyncClient] = field(default_factory=list)
    keeps_alive: object = None


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}


def connect(target: Target) -> Connection:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        closer = _close_with(loop)
        _pools[loop] = _Pool(keeps_alive=(closer, asyncio.ensure_future(anext(closer))))
    pool = _pools[loop]
    if target not in pool.connections:
        pool.connections[target] = _open(target, pool)
    return pool.connections[target]


async def _close_with(loop: asyncio.AbstractEventLoop) -> AsyncIterator[None]:
    """An event loop has no hook for its end, but it does close the generators that it started."""
    try:
        yield
    finally:
        for transport in _pools.pop(loop).transports:
            await transport.aclose()


def _open(target: Target, pool: _Pool) -> Connection:
    if target.provider not in ("openai", "openai-chat", "anthropic", "local"):
        return Connection(_by_name(target), sdk_retries=True)
    transport = httpx2.AsyncClient(
        verify=_certificates(),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=200),
        trust_env=target.provider != "local",  # A proxy must never see the embedded model's traffic.
    )
    pool.transports.append(transport)
    base_url = target.base_url or _HOMES[target.provider.removesuffix("-chat")]
    options = {"base_url": base_url, "api_key": target.api_key or _NO_KEY, "http_client": transport}
    build = _anthropic if target.provider == "anthropic" else _openai
    return Connection(build(target, options | {"max_retries": 0, "timeout": target.timeout}))


@cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _openai(target: Target, options: dict[str, Any]) -> Client:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(openai_client=AsyncOpenAI(**options))
    # Think tags in the middle of a draft are text. The engine removes a leading block itself.
    profile = OpenAIModelProfile(thinking_tags=("<\0think>", "</\0think>"))
    if target.provider == "openai" and target.base_url is None:
        return OpenAIResponsesModel(target.model, provider=provider, profile=profile)
    # A stream that breaks off must not pass for a finished draft.
    profile["openai_chat_streaming_requires_finish_reason"] = True
    profile["supports_json_schema_output"] = True
    if not target.model.startswith(("gpt-5", "gpt-6", "o1", "o3", "o4")):
        # Ollama reads only the older field, which OpenAI's reasoning models alone refuse.
        profile["openai_chat_supports_max_completion_tokens"] = False
    if target.provider == "local":
        profile["may_tokenize_special_tokens_in_content"] = True
    return OpenAIChatModel(target.model, provider=provider, profile=profile)


def _anthropic(target: Target, options: dict[str, Any]) -> Client:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    if target.base_url:  # This SDK adds the version itself.
        options["base_url"] = target.base_url.rstrip("/").removesuffix("/v1")
    return AnthropicModel(target.model, provider=AnthropicProvider(anthropic_client=AsyncAnthropic(**options)))


def _by_name(target: Target) -> Client:
    name = f"{target.provider}:{target.model}"
    given = {key: value for key in ("base_url", "api_key") if (value := getattr(target, key))}
    try:
        provider_class = infer_provider_class(target.provider)
        if refused := given.keys() - inspect.signature(provider_class).parameters.keys():
            raise ModelError(
                f"{target.provider} takes no {' or '.join(refused)}. For a server, use openai:{target.model}.",
                fatal=True,
            )
        return infer_model(name, lambda provider: provider_class(**given) if given else infer_provider(provider))
    except ValueError:
        raise ValueError(
            f"There is no provider {target.provider!r}. Use openai:, anthropic:, local or another that "
            f"Pydantic AI knows. For a compatible server, use openai:{name} with --base-url."
        ) from None
    except (ImportError, UserError) as error:
        raise ModelError(f"{name} is not ready. {str(error).split(' or pass it')[0]}", fatal=True) from error
