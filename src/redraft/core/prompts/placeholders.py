"""Fills `{name}` in one pass, so that what is filled in is never read as a template."""

import re
from collections.abc import Mapping

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill(template: str, values: Mapping[str, str]) -> str:
    """Unknown names and all other braces stay as typed."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def names_in(template: str) -> list[str]:
    return list(dict.fromkeys(_PLACEHOLDER.findall(template)))
