"""An agent whose output validator asks a second agent, and raises `ModelRetry` with its problems."""

from pydantic import BaseModel, Field
from pydantic_ai import Agent, ModelRetry, RunContext

from .job import MODEL, MOST_ATTEMPTS, RUBRIC


class Verdict(BaseModel):
    problems: list[str]
    fix: str
    passes: bool = Field(alias="pass")


writer = Agent(f"openai-chat:{MODEL}", retries=MOST_ATTEMPTS - 1)
judge = Agent(f"openai-chat:{MODEL}", output_type=Verdict, instructions=f"Judge the draft. Rubric: {RUBRIC}")


@writer.output_validator
async def judged(context: RunContext, draft: str) -> str:
    verdict = (await judge.run(f"Task:\n{context.prompt}\n\nDraft:\n{draft}")).output
    if not verdict.passes:
        raise ModelRetry(f"{' '.join(verdict.problems)} {verdict.fix}")
    return draft


def run(task):
    return writer.run_sync(task).output


async def arun(task):
    return (await writer.run(task)).output
