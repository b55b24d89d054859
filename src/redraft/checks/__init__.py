"""Built-in checks. Each is a small factory, so that a list of them reads as configuration."""

from redraft.checks.answer import answer
from redraft.checks.asserts import asserts
from redraft.checks.citations import citations
from redraft.checks.command import command
from redraft.checks.function import score
from redraft.checks.lint import lint
from redraft.checks.person import person
from redraft.checks.pytest import pytest
from redraft.checks.read_score import read_score
from redraft.checks.reference import reference
from redraft.checks.rubric import rubric
from redraft.checks.schema import schema
from redraft.checks.sql import sql
from redraft.checks.text import contains, excludes, regex, words

__all__ = [
    "answer",
    "asserts",
    "citations",
    "command",
    "contains",
    "excludes",
    "lint",
    "person",
    "pytest",
    "read_score",
    "reference",
    "regex",
    "rubric",
    "schema",
    "score",
    "sql",
    "words",
]
