"""Turns what a user gives as a worker or judge into something that answers requests."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, runtime_checkable

from redraft.core.backend import Responder
from redraft.models.function import FunctionBackend
from redraft.models.model import Model
from redraft.models.provider import ProviderBackend


@runtime_checkable
class Nestable(Protocol):
    """A `Loop`, which this package cannot name without importing upward."""

    def _as_responder(self) -> Responder: ...


Worker: TypeAlias = str | Model | Callable[[str], Any] | Nestable | Responder


def as_responder(worker: Worker) -> Responder:
    if isinstance(worker, Responder):
        return worker
    if isinstance(worker, str | Model):
        return ProviderBackend(Model(worker) if isinstance(worker, str) else worker)
    if hasattr(type(worker), "_as_responder") and isinstance(worker, Nestable):
        return worker._as_responder()
    if callable(worker):
        return FunctionBackend(worker)
    raise ValueError(f"A model is a name, a Model, a function of the prompt or a Loop, not {worker!r}.")
