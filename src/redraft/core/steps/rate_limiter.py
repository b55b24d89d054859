"""When the next request may go out. The runs of a batch share one limiter."""

import asyncio
import time

from redraft.core.errors import ModelError


class RateLimiter:
    def __init__(self, per_minute: float | None = None) -> None:
        self.fatal: ModelError | None = None
        """An error that every further request would meet too."""
        self._gap = 60 / per_minute if per_minute else 0.0
        self._not_before = 0.0
        self._queue = asyncio.Lock()

    async def turn(self) -> None:
        async with self._queue:
            # The time is read again after each sleep, since a back-off may have moved it.
            while not self.fatal and (wait := self._not_before - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            if self.fatal:
                raise ModelError(str(self.fatal), fatal=True)
            self._not_before = time.monotonic() + self._gap

    def back_off(self, seconds: float) -> None:
        self._not_before = max(self._not_before, time.monotonic() + seconds)
