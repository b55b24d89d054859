"""What the user should know about a result before relying on it."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from redraft.core.form import Agreement
from redraft.core.records.attempt import Attempt

# A word, or one character of a script that puts no space between words.
_TOKEN = re.compile(r"[^\W\u2e80-\u9fff]+|\S")


def cautions(output: Attempt, first: Attempt, agreement: Agreement | None) -> Iterator[str]:
    if agreement and not agreement.agreed:
        yield f"This pass is unconfirmed, and no later draft passed. {agreement.note}".strip()
    elif agreement and agreement.note:
        yield agreement.note
    is_revision_of_users = first.model is None and first.draft.strip() and output is not first
    if is_revision_of_users and (share := _kept_share(first.draft, output.draft)) < 0.5:
        yield f"The result keeps less than half of your draft ({share:.0%}). Look at it before you use it."


def _kept_share(original: str, result: str) -> float:
    """By pairs of words, since any two long texts share most of their single words."""
    before, after = (Counter(pairwise(["", *_TOKEN.findall(text), ""])) for text in (original, result))
    return (before & after).total() / before.total()
