"""What the backends for other libraries' agents share."""

import os
import re
import sys
from abc import abstractmethod

from redraft.core.errors import ModelError, describe
from redraft.core.prompts.rendering import shorten
from redraft.core.records.messages import OnText, Reply, Request
from redraft.core.steps.calls import Backend

_SHORTEST_SECRET = 8


def is_instance(thing: object, module: str, name: str) -> bool:
    """Imports nothing: if the user has not imported the library, they cannot hold one of its objects."""
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(thing, kind)


class ForeignBackend(Backend):
    """The other library makes the requests and retries them, so each of its runs is one call here."""

    @abstractmethod
    async def ask(self, request: Request) -> Reply: ...

    async def send(self, request: Request, on_text: OnText | None) -> Reply:
        try:
            reply = await self.ask(request)
        except ModelError:
            raise
        except Exception as error:
            said = shorten(_without_keys(" ".join(describe(error).split())), 400)
            fatal = getattr(error, "status_code", None) in (401, 402, 403, 404)
            raise ModelError(f"{self.name} raised {said}", fatal=fatal) from error
        if on_text and reply.text:
            await on_text(reply.text)
        return reply


def as_text(output: object) -> str:
    """Structured output becomes JSON, which checks can read."""
    import pydantic_core

    if output is None or isinstance(output, str):
        return output or ""
    return pydantic_core.to_json(output, by_alias=True).decode()


def _without_keys(text: str) -> str:
    """Servers echo the key that they refuse, and we do not know which one the other library sent."""
    for name, value in os.environ.items():
        if name.endswith(("_KEY", "_TOKEN")) and len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, "[key]")
    return re.sub(r"\bsk-[\w-]{8,}|(?<=://)[^/\s]*(?=@)", "[key]", text)
