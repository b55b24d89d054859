"""Lists, adds up and deletes the journal's runs."""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from redraft.core.steps.budget import Spend
from redraft.store.database import Database
from redraft.store.journal import Entry

_PAGE = 200
# Deleting one of these would forget a pending question, or the only record that an action may have run.
_KEPT_UNLESS_NAMED = ("awaiting_approval", "action_unknown")


def recent(database: Database, limit: int) -> list[dict[str, Any]]:
    """The newest runs first. It reads no more of the file than it lists."""
    query = """
        SELECT id, created, status, substr(task, 1, 200) AS task, model, batch,
            json_array_length(result, '$.attempts') AS attempts,
            (SELECT CASE WHEN count(cost) = count(input_tokens) THEN total(cost) END
                FROM steps WHERE run = runs.number) AS cost
        FROM runs ORDER BY number DESC LIMIT ?"""
    return [_summary(database, row) for row in database.execute(query, [limit])]


def live_status(database: Database, run_id: str, stored: str) -> str:
    """`running` and `action_unknown` outlive a crash, so the run's lock tells whether it is still going."""
    if stored not in ("running", "action_unknown"):
        return stored
    return "running" if database.locks.is_held(run_id) else stored.replace("running", "interrupted")


def batch_entries(database: Database, batch_id: str) -> Iterator[Entry]:
    """In the order of the rows, a page at a time."""
    query = """SELECT * FROM runs WHERE batch = ? AND (position, number) > (?, ?)
        ORDER BY position, number LIMIT ?"""
    after = [-1, -1]
    while rows := database.execute(query, [batch_id, *after, _PAGE]):
        yield from (Entry(database, row) for row in rows)
        after = [rows[-1]["position"], rows[-1]["number"]]


def batch_spend(database: Database, batch_id: str) -> tuple[Spend, float]:
    """What a batch has been charged so far, and the seconds that it has run."""
    query = """SELECT total(charged_usd), total(charged_tokens), total(charged_calls), coalesce(max(clock), 0)
        FROM runs JOIN steps ON run = runs.number WHERE batch = ?"""
    [(usd, tokens, calls, seconds)] = database.execute(query, [batch_id])
    return Spend(usd, int(tokens), int(calls)), seconds


def has_batch(database: Database, batch_id: str) -> bool:
    return bool(database.execute("SELECT 1 FROM runs WHERE batch = ? LIMIT 1", [batch_id]))


def set_aside(entry: Entry) -> None:
    """Frees a row's id for a new run. The old run stays, and what it cost still counts."""
    update = "UPDATE runs SET id = id || '~' || number, position = NULL WHERE number = ?"
    entry.database.execute(update, [entry.number])


def ids_before(database: Database, moment: float) -> list[str]:
    query = "SELECT id FROM runs WHERE created < ? AND status NOT IN (?, ?)"
    return [row["id"] for row in database.execute(query, [moment, *_KEPT_UNLESS_NAMED])]


def ids_named(database: Database, name: str) -> list[str]:
    """A run, or all the runs of a batch."""
    return [row["id"] for row in database.execute("SELECT id FROM runs WHERE id = ?1 OR batch = ?1", [name])]


def delete(database: Database, run_ids: Iterable[str]) -> int:
    """Leaves any run that is being driven, and returns how many went."""
    deleted = 0
    database.execute("PRAGMA secure_delete = ON")
    for run_id in run_ids:
        if database.locks.take(run_id):
            try:
                deleted += len(database.execute("DELETE FROM runs WHERE id = ? RETURNING id", [run_id]))
            finally:
                database.locks.release(run_id)
    return deleted


def _summary(database: Database, row: sqlite3.Row) -> dict[str, Any]:
    return {
        "run_id": row["id"],
        "created": datetime.fromtimestamp(row["created"], UTC).isoformat(timespec="seconds"),
        "status": live_status(database, row["id"], row["status"]),
        **{name: row[name] for name in ("attempts", "cost", "model", "batch", "task")},
    }
