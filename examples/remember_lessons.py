"""What one task learns from a failure, the next is told before its first draft. Run it twice."""

import os

from redraft import Lessons, Loop


def house_style(draft):
    return [] if draft.startswith("NOTICE:") else ['It must start with "NOTICE:".']


loop = Loop(os.environ.get("REDRAFT_MODEL", "local"), house_style, lessons="notices")
for news in ("the lift is out of order", "the pool closes early on Friday"):
    result = loop.run(f"Tell residents in one short sentence that {news}.")
    print(f"{result.status} at attempt {len(result.attempts)}: {result.output}")
for lesson in Lessons("notices").list():
    print(f"Lesson from run {lesson.run_id}, with {lesson.passes} of {lesson.uses} passing at once: {lesson.text}")
