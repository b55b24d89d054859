"""How much of the user's own draft is left in a result."""

import re
from collections import Counter
from itertools import pairwise

# A word, or one character of a script that puts no space between words.
_TOKEN = re.compile(r"[^\W\u2e80-\u9fff]+|\S")


def kept_share(original: str, result: str) -> float:
    """By pairs of words, since any two long texts share most of their single words."""
    before, after = (Counter(pairwise(["", *_TOKEN.findall(text), ""])) for text in (original, result))
    return (before & after).total() / before.total()
