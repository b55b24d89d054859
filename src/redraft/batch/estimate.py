"""The most that a batch could cost, worked out with no call."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from redraft.batch.plan import BatchPlan, PlannedRow
from redraft.core.job import brief_for
from redraft.core.prompts.rendering import LONGEST_LIST
from redraft.core.records.messages import Request
from redraft.core.steps.budget import DEFAULT_MAX_TOKENS
from redraft.core.steps.calls import Backend, Responder
from redraft.core.strategies import STRATEGIES, Move, reflexion

# Our own wording around the data in a request, and a judge's schema.
_FIXED_TOKENS = 1500
_LESSON_TOKENS = 3000


class Estimate(NamedTuple):
    first_request: Request
    calls: int
    usd: float | None
    """`None` where a price is unknown."""
    reply_tokens: int


def estimate(plan: BatchPlan, strategies: Sequence[str] = ()) -> Estimate:
    """Every attempt is used, every verdict needs its re-ask, and every reply is as long as it may be."""
    calls, usd, priced = 0, 0.0, True
    for item in plan:
        for model, count, input_tokens in _calls(item, strategies, learns=plan.setup.lessons is not None):
            calls += count
            most = model.most_cost(input_tokens, _reply_tokens(model)) if isinstance(model, Backend) else None
            usd += (most or 0) * count
            priced &= most is not None
    first = next(iter(plan))
    return Estimate(_first(first), calls, usd if priced else None, _reply_tokens(first.job.worker))


def _first(item: PlannedRow) -> Request:
    return item.job.request(brief_for(item.start, item.job.checks, item.job.instructions), Move())


def _calls(item: PlannedRow, strategies: Sequence[str], learns: bool) -> Iterator[tuple[Responder, int, int]]:
    """Each kind of call: who answers it, how many there can be, and the most that one can read."""
    job, drafts = item.job, 1
    opening = _first(item).most_input_tokens() + _LESSON_TOKENS * learns
    with_draft = opening + _reply_tokens(job.worker) + _FIXED_TOKENS
    yield job.worker, 1, opening
    for strategy in [STRATEGIES[name] for name in strategies] or [job.strategy]:
        retries, reflects = job.limits.max_attempts - 1, strategy is reflexion
        drafts += retries
        yield job.worker, retries * (1 + reflects) + learns, with_draft + LONGEST_LIST * (1 + reflects)
    for check in (*job.checks, *item.holdout):
        if check.judged:
            yield check.judge or job.judge, 2 * drafts, with_draft


def _reply_tokens(model: Responder) -> int:
    return getattr(model, "max_tokens", None) or DEFAULT_MAX_TOKENS
