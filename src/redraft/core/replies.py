"""Finds the answer in any model's reply: without its reasoning, and with whether it is whole."""

import re
from typing import NamedTuple

from redraft.core.records.attempt import Finish
from redraft.core.records.messages import Reply

_END_OF_THOUGHT = re.compile(r"</(?:think|thinking)>", re.IGNORECASE)
_START_OF_THOUGHT = re.compile(r"\s*<(?:think|thinking)>", re.IGNORECASE)
_ECHOED_DELIMITERS = re.compile(r"\s*<(draft(?:-\d+)?)>\n?(.*?)\n?</\1>\s*", re.DOTALL)
# Only the stock sentence on its own: a longer text may be the very refusal that the task asked for.
_STOCK_REFUSAL = re.compile(
    r"(?:(?:I['’]m|I am) sorry|Sorry|I apologi[sz]e)?,? ?(?:but )?"
    r"I(?: can['’]t| cannot| won['’]t|['’]m unable to| am unable to) "
    r"(?:help|assist|comply)(?: you)? with (?:that|this)(?: request)?\.?",
    re.IGNORECASE,
)


class Answer(NamedTuple):
    text: str
    finish: Finish = "whole"
    problem: str = ""
    """Why it is unusable, in words for the model."""


def answer_in(reply: Reply) -> Answer:
    text = without_thought(reply.text)
    if echoed := _ECHOED_DELIMITERS.fullmatch(text):
        text = echoed[2]
    if reply.finish != "whole":
        return Answer(text, reply.finish)
    if _STOCK_REFUSAL.fullmatch(text.strip()):
        return Answer(text, "refused")
    return Answer(text, "whole" if text.strip() else "empty")


def without_thought(reply: str) -> str:
    """The reply after its think block. A block that is never closed leaves nothing."""
    opened = _START_OF_THOUGHT.match(reply)
    end = _END_OF_THOUGHT.search(reply)
    if opened:
        return reply[end.end() :].lstrip() if end else ""
    return reply
