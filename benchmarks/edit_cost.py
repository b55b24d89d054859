"""What it takes to change one sentence in a document of 20,000 characters. Exits 1 if the target is missed.

    python benchmarks/edit_cost.py

The scripted model answers in whichever form the prompt asks for.
"""

import sys

from redraft import Loop, checks
from redraft.testing import ScriptedModel

OLD, NEW = "The office opens at nine on weekdays.", "The office opens at ten on weekdays."
PARAGRAPHS = [f"Rule {number}. Visitors sign the book at the desk and wear a badge.\n\n" for number in range(310)]
DOCUMENT = "".join([*PARAGRAPHS[:150], f"{OLD}\n\n", *PARAGRAPHS[150:]])[:20_000]
MOST_CHARACTERS = 600


def measure(edits):
    replies = []

    def answer(prompt):
        block = f"<<<<<<< SEARCH\n{OLD}\n=======\n{NEW}\n>>>>>>> REPLACE"
        replies.append(block if "<<<<<<< SEARCH" in prompt else DOCUMENT.replace(OLD, NEW))
        return replies[-1]

    result = Loop(ScriptedModel(answer), [checks.contains(NEW)], edits=edits).run("We open at ten.", draft=DOCUMENT)
    written, is_exact = sum(map(len, replies)), result.output == DOCUMENT.replace(OLD, NEW)
    print(f"edits={edits}: {result.usage.calls} call, {written:,} characters written, the rest intact: {is_exact}")
    return result.passed and is_exact and result.usage.calls == 1 and written <= MOST_CHARACTERS


if __name__ == "__main__":
    measure("never")
    sys.exit(not measure("auto"))
