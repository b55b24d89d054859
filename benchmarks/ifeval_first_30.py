"""The main job on real input: how often the first draft passes, and how often the result does.

Run it again after a stop and it goes on from its journal.
"""

import argparse
import asyncio
from collections import Counter

from ifeval_rules import checks_for, expressible
from public_data import OUT

from redraft import Loop, Model


async def main(name, in_flight):
    model = Model(name, seed=1, max_tokens=768)
    room = asyncio.Semaphore(in_flight)

    async def run(row):
        async with room:
            loop = Loop(model, checks_for(row), journal=OUT / "ifeval_first_30.db")
            result = await loop.arun(row["prompt"], run_id=f"{name}/{row['key']}")
        print(row["key"], result.status, len(result.attempts), flush=True)
        return result

    results = await asyncio.gather(*map(run, expressible()[:30]))
    print(f"first draft passed: {sum(result.attempts[0].passed for result in results)} of {len(results)}")
    print(f"result passed:      {sum(result.passed for result in results)} of {len(results)}")
    print(f"calls: {sum(result.usage.calls for result in results)}", dict(Counter(r.status for r in results)))
    print("drafts:", dict(Counter(attempt.finish for result in results for attempt in result.attempts)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local:1.7B")
    parser.add_argument("--in-flight", type=int, default=1)
    arguments = parser.parse_args()
    asyncio.run(main(arguments.model, arguments.in_flight))
