"""Keeps keys out of messages, which reach terminals, journals and reports."""

import os
import re

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)$", re.IGNORECASE)
# A shorter value is a placeholder, such as "ollama", and masking it would garble ordinary words.
_SHORTEST = 8

_given: set[str] = set()


def remember(key: str) -> None:
    """For a key that the program passed to us, and that no variable holds."""
    _given.add(key.strip())


def masked(text: str) -> str:
    keys = {os.environ[name].strip() for name in os.environ if _SECRET_NAME.search(name)} | _given
    for key in sorted((key for key in keys if len(key) >= _SHORTEST), key=len, reverse=True):
        text = text.replace(key, "***")
    return text
