"""Where a tracer plugs in. This one records nothing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from redraft.core.records.result import Result

_NO_SPAN: AbstractContextManager[Callable[[object], None]] = nullcontext(lambda outcome: None)


class Tracer:
    def span(self, kind: str, name: str, about: object = None) -> AbstractContextManager[Callable[[object], None]]:
        """Opens a span. Its value is a function that takes the outcome: a `Step`, `Attempt` or `Result`."""
        return _NO_SPAN


def stopped_early(result: Result, max_attempts: int) -> bool:
    """Whether the loop chose to leave attempts unused, as opposed to being cut short."""
    return result.status in ("passed", "stalled") and len(result.attempts) < max_attempts
