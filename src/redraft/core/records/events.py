"""What a run tells its listeners as it goes."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from redraft.core.records.attempt import Attempt
from redraft.core.records.result import Result
from redraft.core.records.verdict import Verdict


@dataclass(frozen=True)
class Event:
    """`text` is a piece of a draft as it is written; after `retry`, the pieces so far are void."""

    kind: Literal["text", "retry", "draft", "verdict", "attempt", "reflection", "result"]
    _: KW_ONLY
    run_id: str = ""
    number: int = 0
    """The attempt that the event belongs to."""
    text: str = ""
    verdict: Verdict | None = None
    attempt: Attempt | None = None
    result: Result | None = None
