CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    created REAL NOT NULL,
    status TEXT NOT NULL,
    task TEXT NOT NULL,
    model TEXT NOT NULL,
    identity TEXT NOT NULL,
    command TEXT,
    batch TEXT,
    position INTEGER,
    result TEXT
);

CREATE INDEX runs_by_batch ON runs (batch, position) WHERE batch IS NOT NULL;

CREATE TABLE steps (
    number INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    value TEXT NOT NULL,
    input_tokens INTEGER,
    output_tokens INTEGER,
    cost REAL,
    charged_usd REAL NOT NULL,
    charged_tokens INTEGER NOT NULL,
    charged_calls INTEGER NOT NULL,
    seconds REAL NOT NULL,
    clock REAL NOT NULL,
    UNIQUE (run, key)
);
