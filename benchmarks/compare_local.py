"""Is reflection worth it for the embedded model? `compare` on HumanEval or IFEval.

The order of the tasks is fixed by a seed before any run. Tasks are taken in that order until the CPU time is up,
and the one in hand is finished. Run it again after a stop and it goes on, with the time used so far counted.
"""

import argparse
import json
import random
import time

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


def main(name, model, minutes):
    tasks, template, seen, holdout, max_tokens = {"humaneval": humaneval, "ifeval": ifeval}[name]()
    random.Random(SEED).shuffle(tasks)
    loop = Loop(Model(model, seed=1, max_tokens=max_tokens), seen, max_attempts=3, journal=OUT / f"compare_{name}.db")
    state_file = OUT / f"compare_{name}_{model.replace(':', '_').replace('/', '_')}.json"
    state = json.loads(state_file.read_text()) if state_file.exists() else {"tasks": 0, "seconds": 0, "cpu": 0}

    def on_the_first(count):
        return compare(loop, tasks[:count], template, holdout=holdout, concurrency=1, batch_id=model, id_column="id")

    while state["cpu"] < minutes * 60 and state["tasks"] < len(tasks):
        began, cpu = time.monotonic(), time.process_time()
        on_the_first(state["tasks"] + 1)
        state["tasks"] += 1
        state["seconds"] += time.monotonic() - began
        state["cpu"] += time.process_time() - cpu
        state_file.write_text(json.dumps(state))
        print(state, flush=True)
    print(on_the_first(state["tasks"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["humaneval", "ifeval"])
    parser.add_argument("--model", default="local:1.7B")
    parser.add_argument("--minutes", type=float, default=60)
    main(**vars(parser.parse_args()))
