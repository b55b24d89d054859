"""Decides whether a schema can be sent as a provider's structured output."""

from typing import Any

_UNDERSTOOD = {"type", "enum", "const", "title", "description", "required", "$ref", "additionalProperties"}
_DROPPED = {"$schema", "$comment", "examples"}


class _NotStrict(Exception):
    pass


def strict_form(schema: Any) -> dict[str, Any] | None:
    """Providers take an object whose properties are all required, with no others and no bounds."""
    try:
        return _strict(schema) if isinstance(schema, dict) and schema.get("type") == "object" else None
    except _NotStrict:
        return None


def _strict(schema: Any) -> dict[str, Any]:
    if not isinstance(schema, dict) or not schema.keys() & {"type", "enum", "const", "anyOf", "$ref"}:
        raise _NotStrict
    strict: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs"):
            strict[keyword] = {name: _strict(inner) for name, inner in value.items()}
        elif keyword == "items":
            strict[keyword] = _strict(value)
        elif keyword == "anyOf":
            strict[keyword] = [_strict(inner) for inner in value]
        elif keyword in _UNDERSTOOD:
            strict[keyword] = value
        elif keyword not in _DROPPED:
            raise _NotStrict
    types = schema.get("type", ())
    if "array" in types and "items" not in schema:
        raise _NotStrict
    if "object" in types:
        names = set(schema.get("properties", ()))
        if (
            not names
            or names != set(schema.get("required", ()))
            or schema.get("additionalProperties", False) is not False
        ):
            raise _NotStrict
        strict["additionalProperties"] = False
    return strict
