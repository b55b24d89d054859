"""Replays recorded replies to IFEval through the real ladder, and counts the calls to the strong model.

    REDRAFT_DATA=FOLDER python benchmarks/ladder_text.py

The prompts are those of Zhou et al. 2023 (CC-BY-4.0), and the replies are from songxiaoshuai/progco (Apache-2.0).
Each model has one recorded reply to a prompt, with no token counts.
"""

from ifeval_rules import checks_for, expressible
from public_data import rows
from recorded import Recorded

from redraft import Loop
from redraft.core.records.messages import Reply

CHEAP, STRONG = "gpt-3.5-turbo-16k", "gpt-4o-2024-08-06"


def main():
    replies = {(row["model"], row["key"]): row["response"] for row in rows("ifeval_responses/responses.jsonl.gz")}
    prompts = expressible()
    print(f"| Models | Passed, of {len(prompts)} | Calls to the cheap model | Calls to the strong model |")
    print("|---|---|---|---|")
    for names in ([CHEAP], [STRONG], [CHEAP, STRONG]):
        passed, calls = 0, {CHEAP: 0, STRONG: 0}
        for row in prompts:
            models = [Recorded(name, [Reply(replies[name, row["key"]])]) for name in names]
            loop = Loop(models[0], checks_for(row), escalate=models[1:], max_attempts=len(models))
            passed += loop.run(row["prompt"]).passed
            for model in models:
                calls[model.name] += model.calls
        print(f"| {', then '.join(names)} | {passed} | {calls[CHEAP]} | {calls[STRONG]} |")


if __name__ == "__main__":
    main()
