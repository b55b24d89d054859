"""Is reflection worth it for the embedded model? `compare` on HumanEval or IFEval.

The order of the tasks is fixed by a seed before any run, and the first `--tasks` are taken.
Run it again after a stop, or with more tasks, and it goes on from its journal.
"""

import argparse
import random

from ifeval_rules import checks_for, expressible
from public_data import OUT, rows

from redraft import Loop, Model, Verdict, aevaluate, checks, compare

SEED = 20261225


def humaneval():
    visible = {run["task_id"]: run["visible_tests"] for run in rows("ldb_rounds/runs.jsonl.gz")}
    tasks = [
        {
            "id": task["task_id"].partition("/")[2],
            "prompt": task["prompt"].strip(),
            "visible": "\n".join(visible[task["task_id"]]),
            "hidden": f"{task['test']}\ncheck({task['entry_point']})",
        }
        for task in rows("humaneval/tasks.jsonl")
        if visible.get(task["task_id"])
    ]
    template = "Complete this Python function. Give the whole function with its imports, and no docstring.\n\n{prompt}"
    return tasks, template, [checks.asserts("{visible}")], [checks.asserts("{hidden}")], 512


def ifeval():
    by_prompt = {row["prompt"]: row for row in expressible()}

    async def follows_the_rules(draft, task):
        attempt = await aevaluate(draft, checks_for(by_prompt[task]))
        return Verdict(attempt.problems, attempt.score, attempt.error)

    tasks = [{"id": row["key"], "prompt": prompt} for prompt, row in by_prompt.items()]
    return tasks, "{prompt}", [follows_the_rules], [], 768


def main(name, model, tasks, in_flight):
    pool, template, seen, holdout, max_tokens = {"humaneval": humaneval, "ifeval": ifeval}[name]()
    random.Random(SEED).shuffle(pool)
    loop = Loop(Model(model, seed=1, max_tokens=max_tokens), seen, max_attempts=3, journal=OUT / f"compare_{name}.db")
    print(compare(loop, pool[:tasks], template, holdout=holdout, concurrency=in_flight, batch_id=model, id_column="id"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["humaneval", "ifeval"])
    parser.add_argument("--model", default="local:1.7B")
    parser.add_argument("--tasks", type=int, default=30)
    parser.add_argument("--in-flight", type=int, default=1)
    main(**vars(parser.parse_args()))
