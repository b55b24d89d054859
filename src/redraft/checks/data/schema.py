"""The draft is JSON that fits a JSON Schema or a Pydantic class."""

import functools
import json
import os
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from redraft.checks.data.strict import strict_form
from redraft.checks.recipe import builtin
from redraft.core.check import Check, CheckContext
from redraft.core.prompts.rendering import shorten
from redraft.core.records.verdict import Verdict
from redraft.documents.text import check_nesting, parse_json, read_json
from redraft.forms.json import JsonForm


class JsonCheck(Check):
    name = "schema"

    def __init__(self, json_schema: Any) -> None:
        stated = json.dumps(json_schema, ensure_ascii=False, separators=(",", ":"))
        self.requirement = f"Reply with JSON only, valid against this JSON Schema: {stated}"
        self.form = JsonForm(strict_form(json_schema))
        self._stated = stated

    @abstractmethod
    def errors(self, draft: str, data: Any) -> list[str]: ...

    def identity(self) -> tuple[Any, ...]:
        return (self._stated,)

    async def verdict(self, draft: str, context: CheckContext) -> Verdict:
        try:
            data = parse_json(draft)
        except ValueError as error:
            return Verdict([f"The reply is not valid JSON: {error}."], 0)
        problems = self.errors(draft, data)
        return Verdict(problems, 1 / (1 + len(problems)))


class JsonSchema(JsonCheck):
    def __init__(self, json_schema: Any) -> None:
        from jsonschema_rs import ValidationError

        try:
            check_nesting(json_schema)
            super().__init__(json_schema)
            _validator(self._stated)
        except ValidationError as error:
            # A $ref that leads nowhere is reported as a check error, when a draft is checked.
            if error.kind.name != "$ref":
                raise ValueError(f"The schema is wrong at {_explain(error)}.") from None
        except (TypeError, ValueError, AttributeError) as error:
            raise ValueError(f"The schema is not a JSON Schema: {error}.") from None

    def errors(self, draft: str, data: Any) -> list[str]:
        from jsonschema_rs import ValidationError

        try:
            return [_explain(error) for error in _validator(self._stated).iter_errors(data)]
        except ValidationError as error:
            raise ValueError(f"A $ref is not in the schema, and none is fetched: {error.message}.") from None

    def value(self, draft: str) -> Any:
        return json.loads(draft)


class PydanticSchema(JsonCheck):
    def __init__(self, model: Any) -> None:
        super().__init__(model.model_json_schema())
        self._model = model

    def errors(self, draft: str, data: Any) -> list[str]:
        from pydantic import ValidationError

        try:
            self.value(draft)
        except ValidationError as invalid:
            return [
                f"{_path(error['loc'])}: {error['msg']}"
                + ("" if error["type"] == "missing" else f" (got {shorten(repr(error['input']), 200)})")
                for error in invalid.errors()
            ]
        return []

    def value(self, draft: str) -> Any:
        return self._model.model_validate_json(draft)


@builtin
def schema(source: Mapping[str, Any] | bool | str | os.PathLike[str] | type) -> Check:
    """The draft is JSON that fits a schema. Each problem names its path, and `result.value` is the parsed draft.

    Args:
        source: A JSON Schema, the path of one, or a Pydantic class.

    Example:
        checks.schema({"type": "object", "required": ["town"]})
    """
    if hasattr(source, "model_validate_json"):
        return PydanticSchema(source)
    if isinstance(source, str) and source.lstrip().startswith("{") and not os.path.exists(source):  # noqa: PTH110
        try:
            source = parse_json(source)
        except ValueError as error:
            raise ValueError(f"The schema is neither a file nor valid JSON: {error}.") from None
    elif isinstance(source, str | os.PathLike):
        source = read_json(source)
    if not isinstance(source, Mapping | bool):
        raise ValueError(f"A schema is a JSON object, true, false, a path or a Pydantic class, not {source!r:.80}.")
    return JsonSchema(source if isinstance(source, bool) else dict(source))


@functools.lru_cache(maxsize=64)
def _validator(stated: str) -> Any:
    """Kept outside the check, since a validator cannot be pickled."""
    from jsonschema_rs import validator_for

    return validator_for(json.loads(stated), validate_formats=False, offline=True)


def _explain(error: Any) -> str:
    # "Not valid under any of the schemas" alone would tell the model nothing.
    branches = getattr(error.kind, "context", ())
    reasons = "; ".join(dict.fromkeys(inner.message for branch in branches for inner in branch))
    return f"{_path(error.instance_path)}: {shorten(error.message + (f' ({reasons})' if reasons else ''), 600)}"


def _path(parts: Iterable[str | int]) -> str:
    return "$" + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)
