"""Runs each facade once on the embedded model, to show that a real model gets through it.

python benchmarks/facades_local.py [MODEL]
"""

import asyncio
import json
import sys
import time
from pathlib import Path

from redraft import Model, ModelError
from redraft.compat import CheckError, agent_patterns, azcore, praison, pyagent

OUT = Path(__file__).parent / "out" / "facades_local.json"
TASK = "Write one sentence that advertises a red kettle."


def by_agent_patterns(model):
    agent = agent_patterns.ReflectionAgent({"documentation": model, "reflection": model})
    return agent, lambda: agent.run(TASK)


def by_praison(model):
    agent = praison.Agent(llm=model, reflection=praison.ReflectionConfig(max_iterations=2))
    return agent, lambda: agent.start(TASK)


def by_pyagent(model):
    pattern = pyagent.SelfReflection(pyagent.Agent("writer", model), max_rounds=2)
    return pattern, lambda: asyncio.run(pattern.run(TASK))


def by_azcore(model):
    agent = azcore.ReflexionAgent(
        azcore.Agent(llm=model),
        max_iterations=2,
        evaluator=lambda output: min(1, 8 / len(output.split())),
        reflection_prompt="It must have at most eight words. Keep {good_aspects}. Say in a line what to cut.",
    )
    return agent, lambda: agent.run(TASK)


def measure(facade, model):
    owner, run = facade(model)
    began, raised = time.monotonic(), None
    try:
        run()
    except (CheckError, ModelError) as error:
        raised = repr(error)
    seconds, result = time.monotonic() - began, owner.last_result
    name = facade.__name__.removeprefix("by_")
    outcome = f"{result.status}, {result.usage.calls} calls: {result.output!r}" if result else "no draft"
    print(f"{name:15}{seconds:4.0f} s  {outcome} {raised or ''}", flush=True)
    return {"facade": name, "seconds": seconds, "raised": raised, "result": result and result.to_dict()}


def main():
    model = Model(sys.argv[1] if len(sys.argv) > 1 else "local:360M", temperature=0, max_tokens=150)
    rows = [measure(facade, model) for facade in (by_agent_patterns, by_praison, by_pyagent, by_azcore)]
    OUT.parent.mkdir(exist_ok=True)
    OUT.write_text(json.dumps({"model": model.name, "runs": rows}, indent=2), encoding="utf-8")
    return any(row["raised"] for row in rows)


if __name__ == "__main__":
    sys.exit(main())
