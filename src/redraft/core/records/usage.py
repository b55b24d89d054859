"""What calls used and cost."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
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
    every: list[Usage] = []
    roles: dict[str, list[Usage]] = {}
    for role, used in parts:
        every.append(used)
        roles.setdefault(role, []).append(used)
    return _sum(every, {role: _sum(its, {}) for role, its in roles.items()})


def _sum(parts: list[Usage], by_role: Mapping[str, Usage]) -> Usage:
    if len(parts) == 1 and not (by_role or parts[0].by_role):
        return parts[0]
    calls = read = written = reasoning = 0
    cost: float | None = 0.0
    for used in parts:
        calls += used.calls
        read += used.input_tokens
        written += used.output_tokens
        reasoning += used.reasoning_tokens
        cost = None if cost is None or used.cost is None else cost + used.cost
    return Usage(calls, read, written, cost, by_role, reasoning_tokens=reasoning)


def _amounts(used: Usage) -> dict[str, Any]:
    return {
        "calls": used.calls,
        "input_tokens": used.input_tokens,
        "output_tokens": used.output_tokens,
        "reasoning_tokens": used.reasoning_tokens,
        "cost": used.cost,
    }
