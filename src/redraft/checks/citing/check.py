"""Checks a draft's citations and quotations against a folder of sources."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from redraft.checks.citing import reading
from redraft.checks.citing.sources import Source, read_sources
from redraft.checks.judged.rubric import rubric
from redraft.checks.recipe import builtin
from redraft.core.check import Check, CheckContext
from redraft.core.prompts.rendering import block
from redraft.core.records.verdict import Verdict
from redraft.core.threads import in_thread

_SUPPORTED = "Each claim that carries a citation is supported by the source that it cites"
_NO_CITATION = re.compile(r"sic|[ x]|\W*|emphasis \w+", re.I)
_LOCATOR = re.compile(r"(?:pp?|para|ch|sec)\b.*|(?:page|section|chapter|line|paragraph)s? .*|§.*", re.I)
_SENTENCE_END = re.compile(r"[.!?]\s+(?!\[)")
_MOST_PROBLEMS = 10
_MOST_IDS_NAMED = 20


@builtin
def citations(folder: str | os.PathLike[str], judge: Any = None) -> Check:
    """Every paragraph cites a file in `folder`, and every quotation is in the file that it cites.

    Args:
        folder: Holds the sources. Each is cited by its file's name, as in `[refunds]`.
        judge: A model that also checks that each cited claim is supported by its source.
            A judge that the loop names does so too.

    Example:
        checks.citations("policies/")
    """
    if not isinstance(folder, str | os.PathLike) or not str(folder).strip():
        raise ValueError("citations needs the path of a folder of sources.")
    return _Citations(read_sources(Path(folder)), judge)


class _Citations(Check):
    name = "citations"

    def __init__(self, sources: tuple[Source, ...], judge: Any) -> None:
        self._files = tuple((source.path, source.text) for source in sources)
        self._judge_given = judge is not None
        self._support = rubric(_SUPPORTED, judge=judge)
        self._texts = {source.id: reading.searchable(source.text) for source in sources}
        # A model may cite a source by its file name, and that is as clear as its id.
        self._ids = {
            name.casefold(): source.id
            for source in sources
            for name in (source.path, PurePosixPath(source.path).name)
            if name == source.path or PurePosixPath(name).stem == source.id
        } | {source.id.casefold(): source.id for source in sources}
        self.sources = "\n\n".join(block("source", f"[{source.id}]\n{source.text.strip()}") for source in sources)
        self.requirement = (
            "Use the sources. In every paragraph, cite each source that you rely on by its id in square "
            f"brackets, like [{sources[0].id}]. Put only a source's exact words in quotation marks, "
            "and cite it right after them."
        )

    def identity(self) -> tuple[Any, ...]:
        return self._files

    def parts(self, judge_named: bool) -> tuple[Check, ...]:
        return (self, self._support) if judge_named or self._judge_given else (self,)

    async def verdict(self, draft: str, context: CheckContext) -> Verdict:
        return await in_thread(self._check, draft)

    def _check(self, draft: str) -> Verdict:
        paragraphs = reading.paragraphs(draft)
        body = [text for text in paragraphs if not reading.is_source_list(text)]
        findings = [list(self._problems(paragraph)) for paragraph in paragraphs]
        problems = list(dict.fromkeys(problem for found in findings for problem in found))
        if not any(self._citations(paragraph) for paragraph in body):
            return Verdict([f"The draft cites no source. {self._choices()}", *problems[:_MOST_PROBLEMS]], 0)
        if (rest := len(problems) - _MOST_PROBLEMS) > 0:
            problems[_MOST_PROBLEMS:] = [f"There are {rest} more problems with citations."]
        return Verdict(problems, findings.count([]) / len(findings))

    def _problems(self, paragraph: str) -> Iterator[str]:
        cited = self._citations(paragraph)
        if not cited and reading.needs_citation(paragraph):
            yield f'This paragraph cites no source: "{_short(paragraph)}"'
        for _, name in cited:
            if name not in self._texts:
                yield f"[{name}] is not a source. {self._choices()}"
        real = [(position, name) for position, name in cited if name in self._texts]
        for quotation, start, end in reading.quotations(paragraph):
            names = _cited_for(paragraph, start, end, real)
            if names and not any(reading.appears(quotation, self._texts[name]) for name in names):
                home = next((name for name, text in self._texts.items() if reading.appears(quotation, text)), None)
                advice = f"It is in [{home}]." if home else "Copy the exact words, or drop the quotation marks."
                yield f'The quotation "{_short(quotation)}" is not in [{", ".join(names)}]. {advice}'

    def _citations(self, paragraph: str) -> list[tuple[int, str]]:
        """Each cited name, real or not, with its position."""
        quoted = [range(start, end) for _, start, end in reading.quotations(paragraph)]
        found = []
        for match in reading.BRACKETS.finditer(paragraph):
            # In a link or a quotation, brackets are a citation only if they name a source.
            other_use = match[2] or any(match.start() in span for span in quoted)
            for part in re.split(r"[,;]", match[1]):
                name = " ".join(part.split())
                bare = re.sub(r"^(?:source|id|see)\b:? ?|[ :]+(?:pp?\.|page|§) ?\d.*", "", name, flags=re.I)
                if known := self._ids.get(name.casefold()) or self._ids.get(bare.casefold()):
                    found.append((match.start(), known))
                elif not (other_use or _NO_CITATION.fullmatch(name) or (found and _LOCATOR.fullmatch(name))):
                    found.append((match.start(), name))
        return found

    def _choices(self) -> str:
        named = ", ".join(f"[{name}]" for name in list(self._texts)[:_MOST_IDS_NAMED])
        return f"Cite one of: {named}{', ...' if len(self._texts) > _MOST_IDS_NAMED else '.'}"


def _cited_for(paragraph: str, start: int, end: int, cited: list[tuple[int, str]]) -> list[str]:
    """The next citations in a quotation's sentence, else the earlier ones, else the paragraph's."""
    breaks = [match.end() for match in _SENTENCE_END.finditer(paragraph)]
    opens = max((position for position in breaks if position <= start), default=0)
    closes = min((position for position in breaks if position > end), default=len(paragraph))
    after = [(position, name) for position, name in cited if end <= position < closes]
    adjoining = [
        name
        for position, name in after
        if not re.search(r"\w", reading.BRACKETS.sub("", paragraph[after[0][0] : position]))
    ]
    before = [name for position, name in cited if opens <= position < end]
    # In '[a] says "this", but [b] disagrees', the quotation may belong to either.
    if after and re.search(r"\w", paragraph[end : after[0][0]]):
        adjoining += before[-1:]
    return list(dict.fromkeys(adjoining or before or [name for _, name in cited]))


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 120 else f"{line[:117]}..."
