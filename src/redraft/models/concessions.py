"""What to change in a request that was refused for something of our own choosing. Such a refusal is free."""

import re
from dataclasses import replace
from typing import Any

from pydantic_ai import exceptions as raised

from redraft.core.records.messages import Request
from redraft.models.adapter import schema_key
from redraft.models.clients import Connection
from redraft.models.failures import is_fatal, is_too_long, what_it_said

_NEWER_FIELD = "openai_chat_supports_max_completion_tokens"
_NAMES_THE_LIMIT = re.compile(r"max[_ ]?(?:new|output|completion)?_?tokens", re.IGNORECASE)
_LOWEST_LIMIT = 1024


class Concessions:
    """For one request. What proves to be needed is remembered for the connection's later ones."""

    def __init__(self, connection: Connection, request: Request, *, limit_is_ours: bool) -> None:
        self._connection, self._request, self._limit_is_ours = connection, request, limit_is_ours
        # Read now, since another request in flight may switch it.
        self._newer_field = connection.profile.get(_NEWER_FIELD, True)
        self._switched_field = self._dropped_schema = False
        self._longest_reply: int | None = None

    def concede(self, error: Exception, arguments: dict[str, Any]) -> bool:
        """Changes the arguments, if the error leaves anything to try."""
        refused = isinstance(error, raised.ModelRequestRejectedError | raised.UserError)
        if not refused or is_fatal(error) or getattr(error, "in_stream", False):
            return False
        said, settings, parameters = (
            what_it_said(error),
            arguments["model_settings"],
            arguments["model_request_parameters"],
        )
        limit, too_long = settings.get("max_tokens", 0), is_too_long(error)
        quotes_limit = re.search(rf"\b{limit}\b", said)
        about_limit = quotes_limit or _NAMES_THE_LIMIT.search(said) or (too_long and self._request.max_tokens)
        if limit and "max_completion_tokens" in said and not (quotes_limit or self._switched_field):
            self._connection.profile[_NEWER_FIELD], self._switched_field = not self._newer_field, True
        elif about_limit and self._limit_is_ours and limit > _LOWEST_LIMIT:
            # Models' limits are powers of two. One that depends on this prompt's length holds for no other.
            settings["max_tokens"] = 1 << (limit - 1).bit_length() - 1
            self._longest_reply = None if too_long else settings["max_tokens"]
        elif parameters.output_object and not too_long and getattr(error, "status_code", None) != 403:
            # The prompt states the shape too, and the reply is validated.
            arguments["model_request_parameters"] = replace(parameters, output_mode="text", output_object=None)
            self._dropped_schema = True
        else:
            return False
        return True

    def remember(self) -> None:
        """Call when the request has been answered."""
        self._connection.has_answered = True
        if self._longest_reply:
            self._connection.longest_reply = self._longest_reply
        if self._dropped_schema:
            self._connection.refused_schemas.add(schema_key(self._request))
