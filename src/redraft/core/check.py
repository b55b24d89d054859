"""The one shape that every check has inside the engine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from redraft.core.records.verdict import Verdict

if TYPE_CHECKING:
    from redraft.core.judging.asking import Judging
    from redraft.core.steps.calls import Responder


@dataclass(frozen=True)
class CheckContext:
    """What a check may know besides the draft."""

    task: str
    attempt: int
    judging: "Judging"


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
    output_schema: Mapping[str, Any] | None = None
    """A JSON Schema for the provider's structured output."""
    judge: "Responder | None" = None
    """A judge of its own, in place of the loop's."""
    recipe: Any = None
    """How a built-in was made, so that a batch can make it again with a row's values."""

    @abstractmethod
    async def verdict(self, draft: str, context: CheckContext) -> Verdict:
        """An exception raised here becomes a check error."""

    @abstractmethod
    def identity(self) -> str:
        """Changes whenever a verdict could, and is the same in every process. Only its hash is stored."""

    def requirements(self) -> tuple[str, ...]:
        return (self.requirement,) if self.requirement else ()

    def extract(self, reply: str) -> str:
        """The artifact in a reply (code, JSON, SQL), which becomes the draft."""
        return reply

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
