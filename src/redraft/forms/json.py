"""Finds the JSON in a reply."""

import json
import re
from collections.abc import Mapping
from typing import Any

from redraft.forms.fences import fenced_blocks
from redraft.forms.text import TextForm

_OPENING = re.compile(r"[{\[]")
_MOST_OPENINGS = 200


def json_candidates(reply: str) -> list[str]:
    """The reply if it is JSON, else its fenced blocks, else each object or array in its prose."""
    whole = reply.strip()
    if _is_json(whole):
        return [whole]
    if blocks := [block.text.strip() for block in fenced_blocks(reply) if block.language in ("", "json", "jsonc")]:
        return [block for block in blocks if _is_json(block)] or blocks
    found, position = [], 0
    for _ in range(_MOST_OPENINGS):
        if not (opening := _OPENING.search(whole, position)):
            break
        try:
            position = json.JSONDecoder().raw_decode(whole, opening.start())[1]
            found.append(whole[opening.start() : position])
        except (ValueError, RecursionError) as error:
            if re.match(r"""[{\[\s]*(?:["'{\[]|\w+\s*:)""", whole[opening.end() :]):
                return [whole[opening.start() :]]  # A valid part of a broken value is not the answer.
            position = max(opening.end(), getattr(error, "pos", 0))
    return sorted(found, key=len, reverse=True) or [whole]


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


class JsonForm(TextForm):
    name = "json"

    def __init__(self, schema: Mapping[str, Any] | None = None) -> None:
        self.schema = schema

    def extract(self, text: str) -> str:
        return json_candidates(text)[0]
