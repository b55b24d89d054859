"""The baseline's loop on `pydantic_ai.direct`. redraft's requests go through it, so this is the least they can cost."""

import json

from pydantic_ai import ModelRequest, direct
from pydantic_ai.models import ModelRequestParameters, infer_model
from pydantic_ai.output import OutputObjectDefinition

from .job import MODEL, MOST_ATTEMPTS, VERDICT_SCHEMA, judging, revising

model = infer_model(f"openai-chat:{MODEL}")
VERDICT = ModelRequestParameters(
    output_mode="native", output_object=OutputObjectDefinition(VERDICT_SCHEMA, name="verdict", strict=True)
)


def request(prompt, parameters=None):
    return {"messages": [ModelRequest.user_text_prompt(prompt)], "model_request_parameters": parameters}


def run(task):
    prompt = task
    for _ in range(MOST_ATTEMPTS):
        draft = direct.model_request_sync(model, **request(prompt)).text
        verdict = json.loads(direct.model_request_sync(model, **request(judging(task, draft), VERDICT)).text)
        if verdict["pass"]:
            break
        prompt = revising(task, draft, verdict)
    return draft


async def arun(task):
    prompt = task
    for _ in range(MOST_ATTEMPTS):
        draft = (await direct.model_request(model, **request(prompt))).text
        verdict = json.loads((await direct.model_request(model, **request(judging(task, draft), VERDICT))).text)
        if verdict["pass"]:
            break
        prompt = revising(task, draft, verdict)
    return draft
