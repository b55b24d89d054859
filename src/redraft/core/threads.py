"""Crossing between blocking and async code, in both directions."""

import asyncio
import contextlib
import contextvars
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")

_CLEAN_UP_SECONDS = 10
_background: dict[int, asyncio.AbstractEventLoop] = {}
_background_lock = threading.Lock()


async def in_thread(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Unlike `asyncio.to_thread`, no pool limits how many run, and one that hangs cannot block exit."""
    return await asyncio.wrap_future(_start_thread(lambda: function(*args, **kwargs)))


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, sync or async, without blocking other runs."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    returned = await in_thread(function, *args, **kwargs)
    return await returned if inspect.isawaitable(returned) else returned


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Wait for a coroutine from sync code, even inside a running event loop. Ctrl-C cancels it."""
    running = Background(coroutine)
    try:
        return running.result()
    finally:
        running.stop()


class Background:
    """A coroutine on the process's background event loop, which keeps connections open between runs."""

    def __init__(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        self._outcome: Future[Any] = Future()
        self._task: asyncio.Task[None] | None = None
        self._loop = _background_loop()
        if _running_loop() is self._loop:
            # An async check that calls `run` would otherwise wait on the loop that it blocks.
            self._loop = asyncio.new_event_loop()
            self._outcome.add_done_callback(lambda _: self._loop.stop())
            _start_thread(self._run_own_loop)
        self._loop.call_soon_threadsafe(self._start, coroutine)

    def result(self) -> Any:
        # Short waits, because Windows delivers no Ctrl-C during an endless one.
        while not wait([self._outcome], timeout=0.5).done:
            pass
        return self._outcome.result()

    def stop(self) -> None:
        """Cancel the work, and let it release what it holds."""
        if not self._outcome.done():
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(lambda: self._task and self._task.cancel())
            wait([self._outcome], timeout=_CLEAN_UP_SECONDS)

    def _start(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        self._task = self._loop.create_task(self._settle(coroutine))

    async def _settle(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        try:
            self._outcome.set_result(await coroutine)
        except BaseException as error:  # SystemExit too: it belongs to the caller's thread.
            self._outcome.set_exception(error)

    def _run_own_loop(self) -> None:
        self._loop.run_forever()
        self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        self._loop.close()


def _background_loop() -> asyncio.AbstractEventLoop:
    with _background_lock:
        # By process id, since a forked child inherits the loop but not its thread.
        if (process := os.getpid()) not in _background:
            _background[process] = loop = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="redraft", daemon=True).start()
        return _background[process]


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _start_thread(work: Callable[[], T]) -> Future[T]:
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def settle() -> None:
        try:
            outcome.set_result(work())
        except StopIteration as error:  # An asyncio future cannot hold it, and would wait for ever.
            outcome.set_exception(RuntimeError(f"StopIteration: {error}"))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(settle,), daemon=True).start()
    return outcome
