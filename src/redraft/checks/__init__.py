"""Built-in checks. Each is a small factory, so that a list of them reads as configuration."""

from redraft.checks.function import score
from redraft.checks.rubric import rubric
from redraft.checks.schema import schema
from redraft.checks.sql import sql
from redraft.checks.text import contains, excludes, regex, words

__all__ = ["contains", "excludes", "regex", "rubric", "schema", "score", "sql", "words"]
