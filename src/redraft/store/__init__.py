"""SQLite: the journal, lessons and approvals. `docs/journal.md` describes the format."""
