import sqlite3
from contextlib import closing

import pytest

from redraft import checks, evaluate

QUERY = "SELECT name\nFROM people WHERE name != 'a;b';"


@pytest.fixture
def shop(tmp_path):
    path = tmp_path / "shop #1?.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            'CREATE TABLE people (id INTEGER, name TEXT, "post code" TEXT); INSERT INTO people VALUES (1, 2, 3);'
            "CREATE VIRTUAL TABLE notes USING fts5(body);"
        )
    return path


@pytest.mark.parametrize(
    "form", ["%s", "```sql\n%s\n```", "With pleasure! Here it is:\n%s\nThis lists names.", "Use `%s` for that."]
)
def test_output_is_the_query_alone(shop, form):
    attempt = evaluate(form % QUERY, [checks.sql(shop)])
    assert (attempt.passed, attempt.draft) == (True, QUERY)


@pytest.mark.parametrize(
    "query",
    [
        'SELECT "post code" FROM people',
        "with t as (select 1) select * from t",
        "SELECT value FROM json_each('[1]')",
        "SELECT * FROM notes WHERE notes MATCH 'x'",
        "SELECT id\n\nFROM people\n\nORDER BY id",
    ],
)
def test_any_query_that_reads_passes(shop, query):
    attempt = evaluate(query, [checks.sql(shop)])
    assert (attempt.problems, attempt.error, attempt.draft) == ((), None, query)


@pytest.mark.parametrize(
    "query", ["SELECT age FROM people", 'SELECT "age" FROM people', "SELECT * FROM staff", "No idea."]
)
def test_failure_names_the_tables_and_columns_that_exist(shop, query):
    assert 'people(id INTEGER, name TEXT, "post code" TEXT)' in evaluate(query, [checks.sql(shop)]).problems[0]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM people",
        "DROP TABLE people",
        "SELECT 1; DELETE FROM people",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "PRAGMA user_version = 3",
        "CREATE TEMP TABLE t (a)",
        "SELECT zeroblob(1000000000)",
        "-- nothing",
    ],
)
def test_nothing_but_a_query_passes_and_nothing_is_written(shop, folder, query):
    before = shop.read_bytes()
    assert evaluate(query, [checks.sql(shop)]).problems
    assert (shop.read_bytes(), list(folder.iterdir())) == (before, [shop])


def test_endless_query_is_stopped(shop):
    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x FROM n"
    assert "ran for over" in evaluate(endless, [checks.sql(shop, timeout=0.1)]).problems[0]


def test_missing_or_foreign_file_is_refused_and_not_created(folder):
    (folder / "text.db").write_text("just some words, and no database")
    for name in ("missing.db", "text.db"):
        with pytest.raises(ValueError, match=name):
            checks.sql(name)
    assert not (folder / "missing.db").exists()
