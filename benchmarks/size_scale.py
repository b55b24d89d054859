"""CPU time at 10 KB, 100 KB and 1 MB. Exits 1 if ten times the size takes over fifteen times the CPU.

python benchmarks/size_scale.py [PART OF A CASE'S NAME]
"""

import gc
import json
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from redraft import Loop, checks, evaluate
from redraft.sandbox import Outcome
from redraft.testing import ScriptedModel

SIZES = (10_000, 100_000, 1_000_000)
TARGET = 15
ROWS = {"type": "array", "items": {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}}
SENTENCE = "Sentence # tells of the otters on the river.\n"
REPLIES = {
    "fences": "Try #:\n```\nvalue_# = {'n': #}\n```\n",
    "fences that never close": "```markdown\n",
    "functions in fences": "```python\ndef f#(x):\n    return f1#(x)\n```\nAnd then:\n",
    "open braces": "{",
    "open brackets": '[{"a": ',
    "small objects": 'See {"n": #} and [#] or {this}. ',
    "quotes": "SELECT ' \" [ /* `",
    "spaces": " ",
    "reasoning marks": "<think>#</think> a </think> b ",
}


class Unrun:
    """A sandbox that runs nothing, so that only our own work is timed."""

    def run(self, argv, folder, *, timeout, readable):
        return Outcome(0)


def filled(pattern, size):
    """The pattern over and over, with a count in place of each `#`."""
    return "".join(pattern.replace("#", f"{number:06}") for number in range(size // len(pattern.replace("#", "0" * 6))))


def json_rows(size, value):
    return json.dumps([{"n": value(number)} for number in range(size // 24)], indent=2)


def run(reply, check, draft=None, **options):
    attempts = 1 if draft is None else 2
    return lambda: Loop(ScriptedModel(reply), check, max_attempts=attempts, **options).run("Write", draft=draft)


def text_draft(size):
    return run(filled(SENTENCE, size), [checks.contains("otters"), checks.excludes("seals"), checks.words(min=1)])


def edit(search):
    reply = f"<<<<<<< SEARCH\n{search}\n=======\nSeals.\n>>>>>>> REPLACE"
    return lambda size: run(reply, [checks.contains("Seals")], filled(SENTENCE, size), edits="always")


def schema_check(value):
    return lambda size: partial(evaluate, json_rows(size, value), [checks.schema(ROWS)])


def report(drafts):
    def prepare(size):
        before, after = drafts(size)
        return run(after, [lambda draft: draft == after], before, edits="never")()._repr_html_

    return prepare


def cases(folder):
    """For each name, a function from a size to the work to time."""
    with closing(sqlite3.connect(folder / "a.db")) as database:
        database.execute("CREATE TABLE otters (name)")
    forms = {"JSON": checks.schema(True), "SQL": checks.sql(folder / "a.db")}
    forms |= {suffix: checks.command("true {file}", sandbox=Unrun(), suffix=suffix) for suffix in (".py", ".c", ".md")}
    yield "A draft, under three text checks", text_draft
    yield "A schema check that passes", schema_check(int)
    yield "A schema check that fails on every row", schema_check(str)
    yield "An edit", edit("Sentence 000100 tells of\nthe otters")
    yield "An edit that matches nothing", edit("Sentence 000100 speaks of the otters")
    yield "A report's diff of prose", report(lambda size: (text := filled(SENTENCE, size), text.replace("7 t", "7 s")))
    yield "A report's diff of JSON", report(lambda size: (json_rows(size, int), json_rows(size, lambda n: n | 1)))
    for form, check in forms.items():
        for name, pattern in REPLIES.items():
            yield f"Reading {form}: {name}", lambda size, p=pattern, c=check: run(f"So:\n{filled(p, size)}.", [c])


def cpu_seconds(work):
    """The least of three runs, or of as many as start within half a second."""
    times = []
    while len(times) < 3 and sum(times) < 0.5:
        gc.collect()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main(wanted=""):
    worst = 0
    print("| Case | 10 KB | 100 KB | 1 MB | Largest step |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, prepare in cases(Path(folder)):
            if wanted in name:
                prepare(SIZES[0])()  # Libraries load at first use.
                small, medium, large = (cpu_seconds(prepare(size)) for size in SIZES)
                worst = max(worst, step := max(medium / small, large / medium))
                shown = " | ".join(f"{seconds * 1000:.1f} ms" for seconds in (small, medium, large))
                print(f"| {name} | {shown} | {step:.1f} |", flush=True)
    print(f"Ten times the size takes at most {worst:.1f} times the CPU (target {TARGET}).")
    return worst <= TARGET


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
