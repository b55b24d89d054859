"""Chat, fences and reasoning around an answer never change it."""

import json
import random

import pytest

from redraft import Loop, checks
from redraft.sandbox import Outcome
from redraft.testing import ScriptedModel
from tests.forms.test_reading import PAGE, THOUGHTS, TOWN, fenced

BEFORE = ["", "Sure!", "Here's what I came up with:", "With pleasure. It is below [1], as {asked}:", "好的，如下："]
AFTER = ["", "Hope that helps!", "It doesn't need more, I think.", "**Note**: it is untested.", "Explanation:\n- Easy."]
AWKWARD = ["Bodo", "a } b ] c {", "```", "it's; -- so", "</think>", "Sorry, corrected:", "町"]


def json_answer(chance):
    return json.dumps({"town": chance.choice(AWKWARD), "n": [chance.random()]}, indent=chance.choice([None, 2]))


def sql_answer(chance):
    town = chance.choice(AWKWARD).replace("'", "''")
    clauses = ["SELECT id, town", "FROM orders", f"WHERE town = '{town}' AND id > {chance.randint(0, 999)}"]
    return chance.choice([" ", "\n", "\n\n"]).join(clauses) + chance.choice(["", ";"])


def python_answer(chance):
    note = chance.choice(["", "import re\n\n\n", 'HELP = """\nUse it so:\n```\nf(1)\n```\n"""\n\n\n'])
    return f"{note}def f(x):\n    # It's plain.\n    return {chance.choice(AWKWARD)!r} * {chance.randint(0, 999)}"


def c_answer(chance):
    return f'const char *f(void) {{\n    return "{chance.choice(AWKWARD)}" + {chance.randint(0, 999)};\n}}'


def page_answer(chance):
    return f"{PAGE}\n\nIt says `{chance.choice(AWKWARD).strip('`')}`, {chance.randint(0, 999)} times."


class Unrun:
    """A sandbox that passes everything, since only the reading is tested."""

    def run(self, argv, folder, *, timeout, readable):
        return Outcome(0)


@pytest.mark.parametrize(
    ("language", "make", "may_be_bare"),
    [
        ("json", json_answer, True),
        ("sql", sql_answer, True),
        ("py", python_answer, True),
        ("c", c_answer, False),
        ("md", page_answer, False),
    ],
)
def test_what_surrounds_an_answer_never_changes_it(shop, language, make, may_be_bare):
    chance = random.Random(language)
    command = checks.command("true {file}", sandbox=Unrun(), suffix=language)
    check = {"json": checks.schema(TOWN), "sql": checks.sql(shop)}.get(language, command)
    for _ in range(60):
        answer = make(chance)
        wrap = chance.choice(["```{0}\n{1}\n```", "````{0}\n{1}\n````", "~~~{0}\n{1}\n~~~", *["{1}"] * may_be_bare])
        first_try = [wrap.format(language, make(chance)), "Sorry, corrected:"] * (chance.random() < 0.3)
        parts = [chance.choice(BEFORE), *first_try, wrap.format(language, answer), chance.choice(AFTER)]
        guess = f"Perhaps:\n{fenced(make(random.Random(1)), language)}\nNo"
        reply = chance.choice(["%.0s", *THOUGHTS]) % guess + chance.choice(["\n", "\n\n"]).join(filter(None, parts))
        assert Loop(ScriptedModel(reply), [check], max_attempts=1).run("Write").output == answer, reply
