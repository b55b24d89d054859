"""Chooses a run's form from its checks."""

from collections.abc import Iterable

from redraft.core.check import Check
from redraft.core.form import Form
from redraft.forms.text import TextForm

_PRECEDENCE = ("json", "sql", "python", "code", "text")


def form_for(checks: Iterable[Check]) -> Form:
    forms = [check.form for check in checks if check.form] or [TextForm()]
    first = min(forms, key=lambda form: _PRECEDENCE.index(form.name))
    return first.joined([form for form in forms if form.name == first.name]) if isinstance(first, TextForm) else first
