"""How often a judge agrees with LLMBar's authors, on a seeded sample of short pairs.

python benchmarks/judge_accuracy.py [NAME] [MODEL]

The better output of a pair counts as a pass and the other as a fail.
Verdicts are kept under NAME, so a stopped run goes on.
"""

import asyncio
import json
import random
import sys

import public_data

from redraft import Model, aevaluate

RUBRIC = "Does what the instruction asks"
PAIRS, SEED = 30, 0
LONGEST_PAIR = 200
"""Characters in the instruction and both outputs together."""


def sample():
    pairs = public_data.rows("llmbar/pairs.jsonl")
    short = [pair for pair in pairs if len(pair["input"] + pair["output_1"] + pair["output_2"]) <= LONGEST_PAIR]
    return [
        {"task": pair["input"], "text": pair[f"output_{side}"], "good": pair["label"] == side}
        for pair in random.Random(SEED).sample(short, PAIRS)
        for side in (1, 2)
    ]


async def judge_all(rows, judge, folder):
    slots = asyncio.Semaphore(4)

    async def judged(number, row):
        kept = folder / f"{number}.json"
        if not kept.exists():
            async with slots:
                attempt = await aevaluate(row["text"], RUBRIC, row["task"], judge)
            kept.write_text(json.dumps(attempt.to_dict()))
        return json.loads(kept.read_text())

    folder.mkdir(parents=True, exist_ok=True)
    return await asyncio.gather(*(judged(number, row) for number, row in enumerate(rows)))


def main(name="judge", model="local:3B"):
    rows = sample()
    judge = Model(model, temperature=0, max_tokens=300, timeout=3600)
    attempts = asyncio.run(judge_all(rows, judge, public_data.OUT / name))
    counts = dict.fromkeys(("agreed", "false_passes", "false_failures", "errors"), 0)
    for row, attempt in zip(rows, attempts, strict=True):
        if any(verdict["error"] for verdict in attempt["verdicts"]):
            counts["errors"] += 1
        elif attempt["passed"] == row["good"]:
            counts["agreed"] += 1
        else:
            counts["false_passes" if attempt["passed"] else "false_failures"] += 1
    tokens = {kind: sum(attempt["usage"][kind] for attempt in attempts) for kind in ("input_tokens", "output_tokens")}
    print(json.dumps({"rows": len(rows), **counts, **tokens}, indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
