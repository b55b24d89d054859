"""A critic that may answer in prose."""

from dataclasses import replace
from typing import Any

from redraft.checks.judged.scores import read_score
from redraft.core.check import Check, CheckContext
from redraft.core.judging.asking import Judging
from redraft.core.judging.reading import read_verdict
from redraft.core.prompts.brief import Messages
from redraft.core.records.messages import Message, Request
from redraft.core.records.verdict import Verdict
from redraft.core.replies import without_thought

APPROVED = "APPROVED"

_RUBRIC = "The draft does all that the task asks, with no errors."
_CUT_OFF = "\n(The critique was cut off here.)"
_DECORATION = "*_`#.! \t"


class Critic(Check):
    name = "critic"
    judged = True
    stateful = True  # These APIs count a critique for every draft, and their hooks may answer differently each time.

    def __init__(self, rubric: str | None = None, system: str = "", phrase: str = APPROVED) -> None:
        self.rubric = rubric or _RUBRIC
        self.system = system
        self.phrase = phrase

    def identity(self) -> tuple[Any, ...]:
        return (self.rubric, self.system, self.phrase)

    async def verdict(self, draft: str, context: CheckContext) -> Verdict:
        judging, messages = context.judging, self.messages(draft, context.judging)
        assert judging.judge
        # A critique that was cut off cannot approve, but it is still a critique. `ask` replays this call.
        reply = await judging.judge.respond(judging.run, "ask", "judge", Request(messages))
        if reply.finish == "cut_off" and (critique := without_thought(reply.text).strip()):
            return Verdict([critique], raw=reply.text + _CUT_OFF)
        return await judging.ask(messages, lambda text: self.read(text, draft))

    def messages(self, draft: str, judging: Judging) -> Messages:
        system = (Message("system", self.system),) if self.system else ()
        [asking] = judging.prompts.judge(judging.brief, draft, self.rubric, "")
        # With no schema to hold it, a small model goes on from the prompt's end, so that must not be the draft.
        return (*system, replace(asking, content=f"{asking.content}\n\n{self.reply_format()}"))

    def reply_format(self) -> str:
        return f"List what must change in this draft. If nothing must, reply with {self.phrase} alone."

    def read(self, reply: str, draft: str) -> Verdict | None:
        if not reply.endswith(_CUT_OFF) and (verdict := read_verdict(reply, draft, self.rubric)):
            return verdict
        if not (critique := without_thought(reply).strip()):
            return None
        return Verdict([] if self._approves(critique, draft) else [critique], raw=reply)

    def _approves(self, critique: str, draft: str) -> bool:
        *earlier, last = critique.splitlines()
        echoes_the_draft = bool(earlier and draft.strip()) and critique.endswith(draft.strip())
        return not echoes_the_draft and _bare(last) == _bare(self.phrase)


class Scorer(Critic):
    """Passes a draft whose score reaches the bar. Where the reply has no score, it is read as any critique."""

    name = "score"

    def __init__(self, bar: float, rubric: str | None = None, system: str = "") -> None:
        super().__init__(rubric, system)
        self.bar = bar

    def reply_format(self) -> str:
        return 'List what must change in this draft. End with a line "Score: N/10", where N is from 0 to 10.'

    def read(self, reply: str, draft: str) -> Verdict | None:
        if (verdict := super().read(reply, draft)) is None:
            return None
        critique = without_thought(reply).strip()
        score = read_score(_own_words(critique, draft)) if verdict.score is None else verdict.score
        if score is None:
            return verdict
        if round(score, 9) < round(self.bar, 9):
            short = f"The draft scores {score:g}; it needs {self.bar:g}."
            return replace(verdict, score=score, problems=verdict.problems or [short])
        stated_outright = read_verdict(reply, draft, self.rubric) is not None
        return replace(verdict, score=score, problems=verdict.problems if stated_outright else ())


def critique_in(verdict: Verdict) -> str:
    return without_thought(verdict.raw or "").strip()


def _bare(line: str) -> str:
    return line.strip(_DECORATION).casefold()


def _own_words(critique: str, draft: str) -> str:
    """A draft may award itself a score, and a critic may repeat it."""
    quotable = {line.strip() for line in draft.splitlines()}
    return "\n".join(line for line in critique.splitlines() if line.lstrip("> ").strip() not in quotable)
