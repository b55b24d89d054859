"""The one shape that every check has inside the engine."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from redraft.core.form import Form
from redraft.core.judging.asking import Judging
from redraft.core.records.verdict import Verdict
from redraft.core.steps.calls import Responder


@dataclass(frozen=True)
class CheckContext:
    """What a check may know besides the draft."""

    task: str
    attempt: int
    judging: Judging


class Check(ABC):
    """Checks are immutable, picklable, and shared between runs."""

    name: str
    judged: bool = False
    """A judged check costs a call or a person's time, so it runs only once the others pass."""
    last: bool = False
    """Runs only once all the others pass, judges included."""
    requirement: str = ""
    """Stated in every worker request, so that no draft fails for what it could not have known."""
    sources: str = ""
    """Material that both the worker and the judge see."""
    form: Form | None = None
    """How a reply must be read for this check, if not as plain text."""
    conditions: tuple[Any, ...] = ()
    """What a verdict depends on besides `identity`, and may change when a run resumes, such as a timeout."""
    stateful: bool = False
    """Whether the same draft may get another verdict the next time, so that a repeat is checked again."""
    judge: Responder | None = None
    """A judge of its own, in place of the loop's."""
    recipe: Any = None
    """How a built-in was made, so that a batch can make it again with a row's values."""

    @abstractmethod
    async def verdict(self, draft: str, context: CheckContext) -> Verdict:
        """An exception raised here becomes a check error."""

    @abstractmethod
    def identity(self) -> tuple[Any, ...]:
        """What it was asked to check, as plain data. It is part of the stored format: see `core/identity.py`."""

    def requirements(self) -> tuple[str, ...]:
        return (self.requirement,) if self.requirement else ()

    def value(self, draft: str) -> Any:
        """The typed form of a draft that passed this check."""
        return None

    def prepare(self) -> None:  # noqa: B027 - most checks need nothing
        """Raise `ValueError` if the check cannot work here. Called before a run's first call; keep it cheap."""

    def parts(self, judge_named: bool) -> "tuple[Check, ...]":
        """The checks that this one stands for, given whether the loop names a judge."""
        return (self,)

    def __repr__(self) -> str:
        return f"<check {self.name}>"
