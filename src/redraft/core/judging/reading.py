"""Reads a judge's JSON verdict. Where there is doubt it reads nothing, and it repairs nothing."""

import json
import re
from collections.abc import Iterator
from typing import Any

from redraft.core.records.verdict import Verdict
from redraft.core.replies import without_thought

_OPENING = re.compile(r'\{\s*"')
_BRACES = re.compile(r"[{}]")
_END_OF_THOUGHT = re.compile(r"</(?:think|thinking)>", re.IGNORECASE)


def read_verdict(reply: str, draft: str, rubric: str) -> Verdict | None:
    # Some chat templates open the think block in the prompt, so that a reply holds only its end.
    opened_in_prompt = _END_OF_THOUGHT.search(reply) and not _END_OF_THOUGHT.search(draft)
    answer = (_END_OF_THOUGHT.split(reply)[-1] if opened_in_prompt else without_thought(reply)).strip()
    try:
        found = [
            fields
            for text, fields in _objects(answer, draft)
            # A verdict that the draft holds is the judge quoting it, unless it is all that the judge said.
            if "pass" in fields and (text == _unfenced(answer) or _squeezed(text) not in _squeezed(draft))
        ]
    except (ValueError, RecursionError):
        return None
    if not found or any(fields["pass"] != found[0]["pass"] for fields in found):
        return None
    verdicts = [_verdict(fields, rubric, reply) for fields in found]
    return None if None in verdicts else max(verdicts, key=lambda verdict: len(verdict.problems) if verdict else 0)


def _objects(text: str, draft: str) -> Iterator[tuple[str, dict[str, Any]]]:
    decoder = json.JSONDecoder(object_pairs_hook=_one_verdict_only, strict=False)
    position = 0
    while opening := _OPENING.search(text, position):
        try:
            fields, position = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            end = _closing_brace(text, opening.start())
            broken = text[opening.start() : end or max(error.pos, opening.end())]
            # Prose may sketch or quote JSON. But a verdict in a broken object is only part of what was meant.
            sketch = end is not None and '"pass"' not in broken
            if not sketch and _squeezed(broken) not in _squeezed(draft):
                raise
            position = opening.start() + len(broken)
        else:
            yield text[opening.start() : position], fields


def _closing_brace(text: str, start: int) -> int | None:
    depth = 0
    for brace in _BRACES.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    return None


def _one_verdict_only(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    if keys.count("pass") > 1 or keys.count("problems") > 1:
        raise ValueError("two verdicts in one object")
    return dict(pairs)


def _verdict(fields: dict[str, Any], rubric: str, raw: str) -> Verdict | None:
    listed = [] if fields.get("problems") is None else fields["problems"]
    listed = [listed] if isinstance(listed, str) else listed
    if not (isinstance(fields["pass"], bool) and isinstance(listed, list)):
        return None
    if not all(isinstance(problem, str) for problem in listed):
        return None
    problems = [problem.strip() for problem in listed if problem.strip()]
    if not problems and not fields["pass"]:
        problems = [f"The judge found that the draft does not meet this: {rubric}"]
    scores = _scores(fields.get("scores"))
    return Verdict(
        problems,
        sum(scores.values()) / len(scores) if scores else None,
        fix=fields["fix"].strip() if isinstance(fields.get("fix"), str) else "",
        scores=scores,
        raw=raw,
    )


def _scores(given: Any) -> dict[str, float]:
    """Scores are optional, so ones that make no sense are dropped and the verdict stands."""
    if isinstance(given, list):
        given = {str(number): score for number, score in enumerate(given, 1)}
    if not isinstance(given, dict) or not all(type(s) in (int, float) and 0 <= s <= 10 for s in given.values()):
        return {}
    scale = 10 if any(score > 1 for score in given.values()) else 1
    return {name: score / scale for name, score in given.items()}


def _unfenced(text: str) -> str:
    return text.removeprefix("```json").strip("`").strip()


def _squeezed(text: str) -> str:
    return "".join(text.split())
