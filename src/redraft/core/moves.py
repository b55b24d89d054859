"""Settles each move, and journals it, so that a strategy can change between releases and a stored run cannot."""

from collections.abc import Sequence
from dataclasses import replace

from redraft.core.job import Job
from redraft.core.records.attempt import Attempt
from redraft.core.steps.run import Run, Step
from redraft.core.strategies import Move, feedback


def next_move(job: Job, attempts: Sequence[Attempt]) -> Move:
    move = job.strategy(attempts) if attempts else Move()
    # A function of (draft, problems) needs a draft, while a model can start afresh from the problems.
    revises = move.base or (move.problems and not callable(job.reviser))
    return replace(move, writer="reviser") if job.reviser and revises else move


def journaled(move: Move, run: Run, attempts: Sequence[Attempt]) -> Move:
    """The move that the journal holds for this attempt. If it holds none, `move` is written down."""
    if (step := run.steps.get(f"{run.prefix}move")) is None:
        base = move.base and move.base.number
        value = {"writer": move.writer, "base": base, "edits": move.edits, "reflect": move.reflect}
        run.record(Step(f"{run.prefix}move", "move", move.writer, value=value))
        return move
    base = attempts[step.value["base"] - 1] if step.value["base"] else None
    problems = feedback(base) if base and base is not move.base else move.problems
    return replace(move, **step.value | {"base": base, "problems": problems})
