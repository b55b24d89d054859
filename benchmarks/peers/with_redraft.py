"""redraft, with a journal where `JOURNAL` names one."""

import os

from redraft import Loop

from .job import MODEL, MOST_ATTEMPTS, RUBRIC

loop = Loop(f"openai:{MODEL}", [RUBRIC], max_attempts=MOST_ATTEMPTS, journal=os.environ.get("JOURNAL"))


def run(task):
    return loop.run(task).output


async def arun(task):
    return (await loop.arun(task)).output
