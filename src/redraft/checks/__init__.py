"""Built-in checks. Each is a small factory, so that a list of them reads as configuration."""

from redraft.checks.answers.check import answer
from redraft.checks.citing.check import citations
from redraft.checks.code.asserts import asserts
from redraft.checks.code.command import command
from redraft.checks.code.lint import lint
from redraft.checks.code.pytest.check import pytest
from redraft.checks.data.grounded import grounded
from redraft.checks.data.schema import schema
from redraft.checks.data.sql import sql
from redraft.checks.function import custom, score
from redraft.checks.judged.person import person
from redraft.checks.judged.rubric import rubric
from redraft.checks.judged.scores import read_score
from redraft.checks.similarity import reference
from redraft.checks.text import contains, excludes, regex, words

__all__ = [
    "answer",
    "asserts",
    "citations",
    "command",
    "contains",
    "custom",
    "excludes",
    "grounded",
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
