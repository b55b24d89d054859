"""Turns what a provider raised into a short message, and decides whether to try again."""

import math
import re

import httpx2
from pydantic_ai import exceptions as raised

from redraft.core.errors import CallFailed, describe
from redraft.core.prompts.rendering import shorten
from redraft.models.model import Target

_NO_QUOTA = ("insufficient_quota", "credit balance is too low")
_TOO_LONG = ("exceed_context_size_error", "context_length_exceeded")


def explain(error: Exception, name: str, target: Target) -> CallFailed:
    said = shorten(" ".join(_without_secrets(_what_it_said(error), target).split()), 300)
    status = getattr(error, "status_code", None)
    body = str(getattr(error, "body", ""))
    where = f" at {_without_secrets(target.base_url, target)}" if target.base_url else ""

    if isinstance(error, raised.ModelQuotaExceededError) or status == 402 or any(s in body for s in _NO_QUOTA):
        return CallFailed(
            f"The quota for {name} is used up. Add credit with the provider, or change --model.", fatal=True
        )
    if isinstance(error, raised.ModelContextWindowExceededError) or status == 413 or any(s in body for s in _TOO_LONG):
        return CallFailed(f"The request is too long for {name}. Shorten the task, or use a model with more context.")
    if status in (401, 403):
        variable = f"{target.provider.removesuffix('-chat').upper()}_API_KEY"
        return CallFailed(f"{name} refused the key ({status}: {said}). Check {variable} or api_key=.", fatal=True)
    if status == 404:
        hint = "Check the model's name" + (" and the base URL, which often ends in /v1." if where else ".")
        return CallFailed(f"{name} was not found{where} (404: {said}). {hint}", fatal=True)
    if status is not None:
        again = status in (408, 409, 429) or status >= 500
        advice = "Try again later." if again else "Check the model's settings."
        return CallFailed(
            f"{name} answered {status}: {said}. {advice}",
            retry=again,
            wait=_asked_wait(error),
            rate_limited=status == 429,
            maybe_billed=getattr(error, "in_stream", False),
        )
    sent = getattr(error, "phase", None) not in ("pool", "connect")
    if isinstance(error, raised.ModelTimeoutError | httpx2.TimeoutException | TimeoutError):
        message = f"{name} was silent for {target.timeout:g} s. Check the server, or raise --timeout (timeout=)."
        return CallFailed(message, maybe_billed=sent)
    if not sent:
        return CallFailed(f"Cannot reach {name}{where}. Check that the server is running, and --base-url.", retry=True)
    broke_off = isinstance(error, raised.ModelConnectionError | httpx2.TransportError)
    if broke_off or getattr(error, "in_stream", False):
        return CallFailed(f"The reply from {name} broke off ({said}).", retry=True, maybe_billed=True)
    return CallFailed(f"{name}{where} gave no usable reply ({said}). Check the model and server.", maybe_billed=True)


def refuses_schemas(error: Exception) -> bool:
    """Some compatible servers have no structured output, and some schemas are beyond a provider."""
    about_schema = re.search("response_format|json_schema|output_config|schema", str(getattr(error, "body", "")))
    rejected = getattr(error, "status_code", None) in (400, 422) and bool(about_schema)
    return rejected or isinstance(error, raised.ModelSchemaTooComplexError)


def _what_it_said(error: Exception) -> str:
    body = getattr(error, "body", None)
    if isinstance(body, dict) and isinstance(body.get("error"), dict):
        body = body["error"]
    if isinstance(body, dict) and (message := body.get("message") or body.get("error")):
        return str(message).rstrip(".")
    return str(body) if isinstance(error, raised.ModelHTTPError) else describe(error)


def _asked_wait(error: Exception) -> float | None:
    if (wait := getattr(error, "retry_after", None)) is not None:
        return float(wait)
    try:  # The library reads whole seconds only.
        seconds = float((getattr(error, "headers", None) or {}).get("retry-after", ""))
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def _without_secrets(text: str, target: Target) -> str:
    """Servers echo the key that they refuse, and a URL can hold a password."""
    if target.api_key and len(target.api_key) >= 4:
        text = text.replace(target.api_key, "[key]")
    return re.sub(r"(?<=://)[^/\s]*@|(?<=\S)\?\w+=\S+", "", text)
