"""What calls used and cost."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Usage:
    """The calls, tokens and dollars of a run or an attempt, in all and for each role, such as `judge`."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """Dollars, or `None` if the price of any call is unknown."""
    by_role: Mapping[str, "Usage"] = field(default_factory=dict, hash=False)
    reasoning_tokens: int = field(default=0, kw_only=True)
    """The part of `output_tokens` that went on reasoning, where the provider says."""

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
        reasoning_tokens=one.reasoning_tokens + other.reasoning_tokens,
    )


def _amounts(used: Usage) -> dict[str, Any]:
    return {
        "calls": used.calls,
        "input_tokens": used.input_tokens,
        "output_tokens": used.output_tokens,
        "reasoning_tokens": used.reasoning_tokens,
        "cost": used.cost,
    }
