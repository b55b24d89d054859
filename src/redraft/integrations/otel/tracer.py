"""Sends a run's spans to OpenTelemetry, where the program has set it up."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from redraft.core.steps.tracing import Tracer

_NOTHING = Tracer()


def current_tracer() -> Tracer:
    # Setting up an SDK imports this module. Without it nobody is listening, and the import is not worth its time.
    api: Any = sys.modules.get("opentelemetry.trace")
    if not hasattr(api, "get_tracer_provider"):
        return _NOTHING
    provider = api.get_tracer_provider()
    if isinstance(provider, api.ProxyTracerProvider | api.NoOpTracerProvider):
        return _NOTHING
    return _Spans(api, provider)


class _Spans(Tracer):
    def __init__(self, api: Any, provider: Any) -> None:
        from redraft.integrations.otel.conventions import Conventions

        self._api = api
        self._tracer = provider.get_tracer("redraft")
        self._conventions = Conventions(os.environ)

    @contextmanager
    def span(self, kind: str, name: str, about: object = None) -> Iterator[Callable[[object], None]]:
        title, attributes = self._conventions.opening(kind, name, about)
        with self._tracer.start_as_current_span(
            title,
            kind=self._api.SpanKind.CLIENT if kind == "call" else self._api.SpanKind.INTERNAL,
            attributes=attributes,
            # An exception's message may quote a task or a draft.
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                yield lambda outcome: self._close(span, outcome, about)
            except BaseException as error:
                self._close(span, error, about)
                raise

    def _close(self, span: Any, outcome: object, about: object) -> None:
        if not span.is_recording():
            return
        closing = self._conventions.closing(outcome, about)
        span.set_attributes(closing.attributes)
        for name, attributes in closing.events:
            span.add_event(name, attributes)
        if closing.failure is not None:
            span.set_status(self._api.StatusCode.ERROR, closing.failure or None)
