"""Where a tracer plugs in. This one records nothing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

_NO_SPAN: AbstractContextManager[Callable[[object], None]] = nullcontext(lambda outcome: None)


class Tracer:
    def span(self, kind: str, name: str, about: object = None) -> AbstractContextManager[Callable[[object], None]]:
        """Opens a span. Its value is a function that takes the outcome: a `Step`, `Attempt` or `Result`."""
        return _NO_SPAN
