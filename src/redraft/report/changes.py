"""What changed from one draft to the next, word by word, and what a project's patch changes in each file."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

# To align takes time in proportion to the length times the differences, so no alignment takes on more than these.
_MOST_DIFFERENCES = 2000
_PATCH_HEAD = re.compile(r"^index [0-9a-f]+\.\.[0-9a-f]+\n--- .*\n\+\+\+ b/(.*?)\t?\n", re.MULTILINE)

Kind = Literal["same", "removed", "added"]
_LINE_KINDS: dict[str, Kind] = {"-": "removed", "+": "added"}


class Change(NamedTuple):
    kind: Kind
    text: str


def changes(before: str, after: str) -> list[Change]:
    """Long drafts are compared by line first, and then by word where lines differ."""
    by_line = max(len(_words(before)), len(_words(after))) > _MOST_DIFFERENCES
    parts = _aligned(before.splitlines(True), after.splitlines(True)) if by_line else [(before, after)]
    found = []
    for part in parts:
        for old, new in [part] if part[0] == part[1] else _aligned(*map(_words, part)):
            found += [Change("same", old)] if old == new else [Change("removed", old), Change("added", new)]
    return [change for change in found if change.text]


def patched_files(draft: str) -> dict[str, list[Change]]:
    """The lines of each file's diff, if the draft is a project's patch."""
    before, *parts = _PATCH_HEAD.split(draft)
    return {
        path: [Change(_LINE_KINDS.get(line[0], "same"), line) for line in re.findall(r".*\n|.+", hunks)]
        for path, hunks in zip(parts[::2], parts[1::2], strict=True)
        if not before
    }


def _words(text: str) -> list[str]:
    return re.findall(r"\S+[ \t]*|\s", text)


def _aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Both texts in pairs of stretches, which are equal or else take each other's place."""
    from rapidfuzz.distance import Indel, Levenshtein

    longest = max(len(old), len(new))
    # Lines or words that are only added or removed are cheap to align, however many they are.
    most = _MOST_DIFFERENCES + abs(len(old) - len(new))
    if longest <= _MOST_DIFFERENCES:
        steps = Indel.opcodes(old, new)
    elif (distance := Levenshtein.distance(old, new, score_cutoff=most, score_hint=64)) <= most:
        steps = Levenshtein.opcodes(old, new, score_hint=distance)
    else:
        count = longest // _MOST_DIFFERENCES + 1
        for place in range(count):
            yield from _aligned(
                *(each[len(each) * place // count : len(each) * (place + 1) // count] for each in (old, new))
            )
        return
    for _, group in itertools.groupby(steps, lambda step: step.tag == "equal"):
        run = list(group)
        yield "".join(old[run[0].src_start : run[-1].src_end]), "".join(new[run[0].dest_start : run[-1].dest_end])
