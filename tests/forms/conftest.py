import sqlite3
from contextlib import closing

import pytest


@pytest.fixture
def shop(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(
            "CREATE TABLE orders (id INTEGER, town TEXT); INSERT INTO orders VALUES (1, 'Bodo'), (2, 'Alta');"
        )
    return tmp_path / "shop.db"
