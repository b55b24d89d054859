"""Shows a run's progress, and keeps its attempts in case it is cut short."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from redraft.cli.console import say
from redraft.core.records.attempt import Attempt, best
from redraft.core.records.events import Event
from redraft.core.records.result import Result
from redraft.core.records.usage import total
from redraft.report.terminal.plain import effort, heading, problem_lines


class Watcher:
    def __init__(self, quiet: bool) -> None:
        self.live = not quiet and sys.stderr.isatty()
        self._show: Callable[[Event], None] | None = None if quiet else _log
        self._attempts: list[Attempt] = []
        self._unchecked: Attempt | None = None

    def __call__(self, event: Event) -> None:
        if event.kind == "draft":
            self._unchecked = Attempt(event.text, number=event.number)
        if event.attempt:
            self._attempts.append(event.attempt)
        if self._show:
            self._show(event)

    @contextmanager
    def showing(self) -> Iterator[None]:
        if not self.live:
            yield
            return
        from redraft.report.terminal.live import LiveView

        self._show = view = LiveView()
        with view.display:
            yield

    def so_far(self, task: str, run_id: str, message: str) -> Result:
        """The best checked draft, or failing that the one that was being checked."""
        attempts = self._attempts or ([self._unchecked] if self._unchecked else [])
        return Result(
            status="interrupted",
            message=message,
            task=task,
            run_id=run_id,
            best=best(attempts) if attempts else None,
            attempts=tuple(attempts),
            usage=total(part for attempt in attempts for part in attempt.usage.by_role.items()),
        )


def _log(event: Event) -> None:
    if event.attempt:
        say(f"{heading(event.attempt)} ({effort(event.attempt)})", *problem_lines(event.attempt))
    elif event.kind == "reflection":
        say(f"Reflection: {event.text}")
    elif event.kind == "retry":
        say(event.text)
