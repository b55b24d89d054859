"""PraisonAI's self-reflection. An agent remembers its chat, so each task gets a new one."""

from praisonaiagents import Agent, ReflectionConfig

from .job import MODEL, MOST_ATTEMPTS, RUBRIC


def agent():
    reflection = ReflectionConfig(min_iterations=1, max_iterations=MOST_ATTEMPTS, prompt=RUBRIC)
    return Agent(instructions="You write summaries.", llm=MODEL, reflection=reflection, output="silent")


def run(task):
    return agent().chat(task, stream=False)


async def arun(task):
    return await agent().achat(task, stream=False)
