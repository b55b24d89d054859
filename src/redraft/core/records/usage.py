"""What calls used and cost."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """Dollars, or `None` if the price of any call is unknown."""
    by_role: Mapping[str, "Usage"] = field(default_factory=dict, hash=False)

    def to_dict(self) -> dict[str, Any]:
        return {**_amounts(self), "by_role": {role: _amounts(used) for role, used in self.by_role.items()}}


def usage_from(stored: Mapping[str, Any]) -> Usage:
    by_role = {role: Usage(**amounts) for role, amounts in stored["by_role"].items()}
    return Usage(**{**stored, "by_role": by_role})


def total(parts: Iterable[tuple[str, Usage]]) -> Usage:
    """Adds up `(role, usage)` pairs."""
    everything = Usage()
    by_role: dict[str, Usage] = {}
    for role, used in parts:
        everything = _add(everything, used)
        by_role[role] = _add(by_role.get(role, Usage()), used)
    return replace(everything, by_role=by_role)


def _add(one: Usage, other: Usage) -> Usage:
    return Usage(
        one.calls + other.calls,
        one.input_tokens + other.input_tokens,
        one.output_tokens + other.output_tokens,
        None if one.cost is None or other.cost is None else one.cost + other.cost,
    )


def _amounts(used: Usage) -> dict[str, Any]:
    return {
        "calls": used.calls,
        "input_tokens": used.input_tokens,
        "output_tokens": used.output_tokens,
        "cost": used.cost,
    }
