"""Caps on spending. The worst case of a call is reserved before it is made, so no cap is ever passed."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from redraft.core.errors import OverBudget
from redraft.core.limits import require_count

DEFAULT_MAX_TOKENS = 4096
_FEWEST_USEFUL_TOKENS = 16


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Limits on what a run, or all the rows of a batch together, may spend. Each is optional.

    A run whose next call could pass a limit ends as `over_budget`, with its best draft so far.

    Args:
        usd: Dollars, for drafts, judges and every other call. The models' prices must be known.
        tokens: Input and output tokens together.
        calls: Requests to models.
        seconds: Time on the clock, checks included.

    Example:
        Loop("openai:gpt-5.4-mini", ["Is accurate"], budget=Budget(usd=0.05, seconds=60))
    """

    usd: float | None = None
    tokens: int | None = None
    calls: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name in ("usd", "seconds"):
            if (amount := getattr(self, name)) is not None:
                require_amount(f"A budget's {name}", amount)
        for name in ("tokens", "calls"):
            if (count := getattr(self, name)) is not None:
                require_count(f"A budget's {name}", count, least=0)


def require_amount(name: str, value: object) -> None:
    if not isinstance(value, int | float) or isinstance(value, bool) or not 0 <= value < math.inf:
        raise ValueError(f"{name} must be a number of at least 0, not {value!r}.")


def is_metered(budget: Budget) -> bool:
    """Whether the length of a reply bears on this budget."""
    return budget.usd is not None or budget.tokens is not None


class Spend(NamedTuple):
    usd: float = 0.0
    tokens: int = 0
    calls: int = 0


def add(spends: Iterable[Spend]) -> Spend:
    return Spend(*map(sum, zip(Spend(), *spends, strict=True)))


class Ledger:
    """The account of one run, or of all the runs in a batch. It lives on one event loop."""

    def __init__(self, budget: Budget | None, spent: Spend | None = None, seconds: float = 0.0) -> None:
        self.budget = budget or Budget()
        self.spent = spent or Spend()
        self.capped = is_metered(self.budget) or self.budget.calls is not None
        self._held: list[Spend] = []
        self._settled = asyncio.Event()
        self._began = time.monotonic() - seconds

    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def seconds_left(self) -> float | None:
        return None if self.budget.seconds is None else self.budget.seconds - self.elapsed()

    def out_of_time(self) -> OverBudget:
        return OverBudget(f"The budget of {self.budget.seconds:g} seconds is spent. Raise it to go on.")

    def affordable_tokens(self, worst: Callable[[int], Spend]) -> int:
        """The longest reply, up to the default, that what is left can pay for."""
        low, high = _FEWEST_USEFUL_TOKENS, DEFAULT_MAX_TOKENS
        if not self._passed_cap(worst(high)):
            return high
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (low, middle - 1) if self._passed_cap(worst(middle)) else (middle, high)
        return low

    async def reserve(self, worst: Callable[[], Spend]) -> Spend:
        """Waits while calls in flight hold the room, since they usually use less than they reserved."""
        while True:
            hold = worst()
            if cap := self._passed_cap(hold):
                raise OverBudget(
                    f"The next call could pass the budget of {cap}. "
                    "Raise --budget (budget=) or lower --max-tokens to go on."
                )
            if not self._passed_cap(hold, *self._held):
                self._held.append(hold)
                return hold
            self._settled.clear()
            await self._settled.wait()

    def settle(self, hold: Spend, charge: Spend) -> None:
        self._held.remove(hold)
        self.spent = add([self.spent, charge])
        self._settled.set()

    def _passed_cap(self, *more: Spend) -> str | None:
        usd, tokens, calls = add([self.spent, *more])
        if self.budget.usd is not None and usd > self.budget.usd:
            return f"${self.budget.usd:g}"
        if self.budget.tokens is not None and tokens > self.budget.tokens:
            return f"{self.budget.tokens:,} tokens"
        if self.budget.calls is not None and calls > self.budget.calls:
            return f"{self.budget.calls:,} calls"
        return None
