"""The baseline: the least that a person would write on the OpenAI SDK."""

import json

from openai import AsyncOpenAI, OpenAI

from .job import MODEL, MOST_ATTEMPTS, RUBRIC

client, async_client = OpenAI(), AsyncOpenAI()

FIELDS = {
    "problems": {"type": "array", "items": {"type": "string"}},
    "fix": {"type": "string"},
    "pass": {"type": "boolean"},
}
SCHEMA = {"type": "object", "properties": FIELDS, "required": [*FIELDS], "additionalProperties": False}
VERDICT = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": SCHEMA, "strict": True}}


def writing(prompt):
    return {"model": MODEL, "messages": [{"role": "user", "content": prompt}]}


def judging(task, draft):
    prompt = f"Judge the draft.\n\nTask:\n{task}\n\nRubric:\n{RUBRIC}\n\nDraft:\n{draft}"
    return writing(prompt) | {"response_format": VERDICT}


def revision(task, draft, verdict):
    return f"{task}\n\nYour draft:\n{draft}\n\nRevise it: {' '.join(verdict['problems'])} {verdict['fix']}"


def run(task):
    create, prompt = client.chat.completions.create, task
    for _ in range(MOST_ATTEMPTS):
        draft = create(**writing(prompt)).choices[0].message.content
        verdict = json.loads(create(**judging(task, draft)).choices[0].message.content)
        if verdict["pass"]:
            break
        prompt = revision(task, draft, verdict)
    return draft


async def arun(task):
    create, prompt = async_client.chat.completions.create, task
    for _ in range(MOST_ATTEMPTS):
        draft = (await create(**writing(prompt))).choices[0].message.content
        verdict = json.loads((await create(**judging(task, draft))).choices[0].message.content)
        if verdict["pass"]:
            break
        prompt = revision(task, draft, verdict)
    return draft
