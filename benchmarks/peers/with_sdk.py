"""The baseline: the least that a person would write on the OpenAI SDK."""

import json

from openai import AsyncOpenAI, OpenAI, omit

from .job import MODEL, MOST_ATTEMPTS, VERDICT_SCHEMA, judging, revising

create, acreate = OpenAI().chat.completions.create, AsyncOpenAI().chat.completions.create
VERDICT = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": VERDICT_SCHEMA, "strict": True}}


def request(prompt, response_format=omit):
    return {"model": MODEL, "messages": [{"role": "user", "content": prompt}], "response_format": response_format}


def run(task):
    prompt = task
    for _ in range(MOST_ATTEMPTS):
        draft = create(**request(prompt)).choices[0].message.content
        verdict = json.loads(create(**request(judging(task, draft), VERDICT)).choices[0].message.content)
        if verdict["pass"]:
            break
        prompt = revising(task, draft, verdict)
    return draft


async def arun(task):
    prompt = task
    for _ in range(MOST_ATTEMPTS):
        draft = (await acreate(**request(prompt))).choices[0].message.content
        verdict = json.loads((await acreate(**request(judging(task, draft), VERDICT))).choices[0].message.content)
        if verdict["pass"]:
            break
        prompt = revising(task, draft, verdict)
    return draft
