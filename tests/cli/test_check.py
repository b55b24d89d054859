import sqlite3

import pytest


@pytest.mark.parametrize(
    ("suffix", "text", "flags"),
    [
        (".json", '{"a": 1}}, oops', ["--schema", "schema.json"]),
        (".JSON", '```json\n{"a": 1}\n```', ["--schema", "schema.json"]),
        (".py", "Here it is:\n```python\nx = 1\n```", ["--lint"]),
        (".sql", "```sql\nSELECT 1\n```", ["--sql", "shop.db"]),
    ],
)
def test_a_data_or_code_file_is_judged_as_it_is(cli, folder, suffix, text, flags):
    (folder / "schema.json").write_text('{"type": "object"}')
    sqlite3.connect("shop.db").execute("CREATE TABLE orders (id)").connection.close()
    (folder / f"x{suffix}").write_text(text)
    assert cli("check", f"x{suffix}", *flags).returncode == 1


def test_any_other_file_may_be_a_reply_that_holds_the_draft(cli, folder):
    (folder / "schema.json").write_text('{"type": "object"}')
    (folder / "reply.txt").write_text('```json\n{"a": 1}\n```')
    assert cli("check", "reply.txt", "--schema", "schema.json").returncode == 0
