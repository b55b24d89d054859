"""What a run tells its models. Every request to the worker starts with the same text, so caches hit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from redraft.core.prompts.rendering import block, bullets, capped_bullets, render, shorten, template
from redraft.core.records.attachment import Attachment
from redraft.core.records.attempt import Attempt
from redraft.core.records.messages import Message
from redraft.core.steps.run import Run
from redraft.core.strategies import Move, feedback

Messages = tuple[Message, ...]

_LONGEST_TOOL_RESULTS = 40_000
_LONGEST_LESSON_EXAMPLE = 2000


class Brief(NamedTuple):
    task: str
    instructions: str = ""
    history: Messages = ()
    requirements: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    plan: str = ""
    tool_results: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    row: Mapping[str, Any] | None = None

    @property
    def media(self) -> tuple[Attachment, ...]:
        return tuple(each for each in self.attachments if each.text is None)

    def with_tool_results(self, results: Sequence[str]) -> "Brief":
        if not results:
            return self
        kept = list(dict.fromkeys([*self.tool_results, *results]))
        while sum(map(len, kept)) > _LONGEST_TOOL_RESULTS:
            del kept[0]
        return self._replace(tool_results=tuple(kept))

    def values(self) -> dict[str, str]:
        attached = (
            block("attachment", f"{each.name}\n{each.text}") for each in self.attachments if each.text is not None
        )
        return {
            "task": self.task,
            "instructions": self.instructions,
            "history": _block_if_any("history", [f"{m.role}: {m.content}" for m in self.history]),
            "requirements": bullets(self.requirements),
            "sources": "\n".join([*self.sources, *attached]),
            "lessons": bullets(self.lessons),
            "plan": self.plan,
            "tool_results": _block_if_any("tool_results", self.tool_results),
        }


@dataclass(frozen=True)
class Prompts:
    """Turns a brief into messages. A subclass overrides a method for prompts of another shape."""

    overrides: Mapping[str, str] = field(default_factory=dict)

    def write(self, brief: Brief, move: Move, notes: Sequence[str]) -> Messages:
        if move.base is None and not move.problems:
            return self._to_worker(brief)
        return self._to_worker(
            brief,
            "edit" if move.edits else "revise" if move.base else "restart",
            draft=block("draft", move.base.draft) if move.base else "",
            problems=capped_bullets(move.problems),
            notes=capped_bullets(notes),
            repeats=about_repeats(move.repeats),
        )

    async def reflect(self, run: Run, brief: Brief, attempt: Attempt, notes: Sequence[str]) -> Messages:
        return self._to_worker(brief, "reflect", notes=capped_bullets(notes), **_about(attempt))

    def plan(self, brief: Brief) -> Messages:
        return self._to_worker(brief, "plan")

    def judge(self, brief: Brief, draft: str, rubric: str, reply_format: str) -> Messages:
        fenced = block("draft", draft)
        text = self._render("judge", brief, draft=fenced, rubric=rubric, format=reply_format)
        return (Message("user", text, shared=max(text.rfind(fenced), 0), media=brief.media),)

    def lesson(self, brief: Brief, problems: Sequence[str], fixed: Attempt) -> Messages:
        text = self._render(
            "lesson",
            brief,
            task=shorten(brief.task, _LONGEST_LESSON_EXAMPLE),
            problems=capped_bullets(problems),
            draft=block("draft", shorten(fixed.draft, _LONGEST_LESSON_EXAMPLE)),
        )
        return (Message("user", text),)

    def _to_worker(self, brief: Brief, then: str | None = None, /, **values: str) -> Messages:
        opening = self._render("draft", brief)
        text = f"{opening}\n\n{self._render(then, brief, **values)}" if then else opening
        system = (Message("system", brief.instructions),) if brief.instructions else ()
        return (*system, *brief.history, Message("user", text, shared=len(opening), media=brief.media))

    def _render(self, name: str, brief: Brief, /, **values: str) -> str:
        return render(template(name, self.overrides), brief.values() | values)


def _about(attempt: Attempt) -> dict[str, str]:
    return {"draft": block("draft", attempt.draft), "problems": capped_bullets(feedback(attempt))}


def about_repeats(count: int) -> str:
    replies = "reply" if count == 1 else f"{count} replies"
    return f"Your last {replies} repeated an earlier draft. Write something different." if count else ""


def _block_if_any(tag: str, lines: Sequence[str]) -> str:
    return block(tag, "\n".join(lines)) if lines else ""
