"""Takes the measurements. Libraries take turns in short rounds, so that a change of load falls on all alike."""

import json
import resource
import subprocess
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from .environments import program, variables
from .job import DRAFT, IN_FLIGHT, LATENCY
from .server import Server

CPU_ROUNDS, CPU_TASKS = 9, 20
FLIGHT_ROUNDS, FLIGHT_TASKS = 3, 3 * IN_FLIGHT
START_ROUNDS = 5


class Entrant(NamedTuple):
    title: str
    module: str
    library: str
    journal: bool = False


SDK = Entrant("Loop on the OpenAI SDK", "with_sdk", "sdk")
REDRAFT = Entrant("redraft", "with_redraft", "redraft")
JOURNALED = Entrant("redraft with its journal", "with_redraft", "redraft", journal=True)
ENTRANTS = [
    SDK,
    Entrant("The same on `pydantic_ai.direct`", "with_direct", "pydantic_ai"),
    REDRAFT,
    JOURNALED,
    Entrant("`dspy.Refine`", "with_dspy", "dspy"),
    Entrant("Pydantic AI agent", "with_pydantic_ai", "pydantic_ai"),
    Entrant("PraisonAI", "with_praisonai", "praisonai"),
]

# Most of these libraries import lazily, so a bare import is shown beside one of the names that the job needs.
IMPORTS = {
    "import openai": "sdk",
    "import redraft": "redraft",
    "from redraft import Loop, checks": "redraft",
    "import dspy": "dspy",
    "from dspy import LM, Refine": "dspy",
    "import pydantic_ai": "pydantic_ai",
    "from pydantic_ai import Agent": "pydantic_ai",
    "import praisonaiagents": "praisonai",
    "from praisonaiagents import Agent": "praisonai",
}
COMMANDS = ["redraft --help", "redraft check draft.txt --max-words 300 --contains Card --regex database"]


class Bench:
    def __init__(self, server: Server, home: Path) -> None:
        self.server, self.home = server, home
        self.sent: dict[Entrant, Counter] = {}
        self.rounds: dict[tuple, list[float]] = defaultdict(list)
        """By measure and by who was measured, a figure for each round."""

    def run_job(self) -> None:
        with ExitStack() as stack:
            styles = [(entrant, style) for style in ("sync", "async") for entrant in ENTRANTS]
            workers = {each: stack.enter_context(self._worker(*each)) for each in styles}
            for (entrant, style), order in workers.items():
                order(CPU_TASKS)  # To warm up.
                if style == "sync":
                    self.sent[entrant] = order(1)[2]
            for _ in range(CPU_ROUNDS):
                for (entrant, style), order in workers.items():
                    cpu, _, counts = order(CPU_TASKS)
                    self.rounds[style, entrant].append(cpu / counts["calls"])
            for entrant in ENTRANTS:
                workers[entrant, "async"](IN_FLIGHT, IN_FLIGHT, LATENCY)  # To open the connections.
            for _ in range(FLIGHT_ROUNDS):
                for entrant in ENTRANTS:
                    _, wall, _ = workers[entrant, "async"](FLIGHT_TASKS, IN_FLIGHT, LATENCY)
                    self.rounds["rate", entrant].append(FLIGHT_TASKS / wall)

    def start_up(self) -> None:
        (self.home / "draft.txt").write_text(DRAFT)
        commands = {code: [program(library), "-c", code] for code, library in IMPORTS.items()}
        commands |= {line: [program("redraft", "redraft"), *line.split()[1:]] for line in COMMANDS}
        for command in commands.values():
            self._cpu_of(command)  # Writes the bytecode, as an installer would have.
        for _ in range(START_ROUNDS):
            for name, command in commands.items():
                self.rounds["start", name].append(self._cpu_of(command))

    def _cpu_of(self, command: list[str]) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        environment = variables(self.home, self.server.url)
        subprocess.run(command, cwd=self.home, env=environment, stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    @contextmanager
    def _worker(self, entrant: Entrant, style: str):
        environment = variables(self.home, self.server.url)
        if entrant.journal:
            environment["JOURNAL"] = str(self.home / f"{style}.db")
        command = [program(entrant.library), "-m", f"{__package__}.worker", entrant.module, style]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

        def order(tasks: int, at_once: int = 1, latency: float = 0.0) -> tuple[float, float, Counter]:
            self.server.reset(latency)
            print(json.dumps([tasks, at_once]), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise SystemExit(f"{entrant.title} ({style}) failed. Its error is above.")
            return *json.loads(answer), self.server.reset()

        with subprocess.Popen(command, cwd=self.home, env=environment, **pipes) as process:
            yield order
