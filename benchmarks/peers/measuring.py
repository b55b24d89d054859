"""Takes the measurements. Libraries take turns in short rounds, so that a change of load falls on all alike."""

import json
import resource
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from .environments import variables
from .job import DRAFT, IN_FLIGHT, LATENCY
from .server import Server

# One process can be several percent slower than the next for all its life, so each library gets many.
PROCESSES = 7
CPU_ROUNDS, CPU_TASKS = 11, 8
FLIGHT_ROUNDS, FLIGHT_TASKS = 3, 3 * IN_FLIGHT
START_ROUNDS = 3


class Entrant(NamedTuple):
    title: str
    module: str
    library: str
    journal: bool = False


SDK = Entrant("Loop on the OpenAI SDK", "with_sdk", "sdk")
DIRECT = Entrant("The same on `pydantic_ai.direct`", "with_direct", "pydantic_ai")
REDRAFT = Entrant("redraft", "with_redraft", "redraft")
JOURNALED = Entrant("redraft with its journal", "with_redraft", "redraft", journal=True)
ENTRANTS = [
    SDK,
    DIRECT,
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


class Done(NamedTuple):
    cpu: float
    wall: float
    counts: Counter

    @property
    def cpu_a_call(self) -> float:
        return self.cpu / self.counts["calls"]


Order = Callable[..., Done]


class Bench:
    def __init__(self, server: Server, home: Path, program: Callable[..., str]) -> None:
        """`program` finds a library's Python, or another program of its environment."""
        self.server, self.home, self._program = server, home, program
        self.sent: dict[tuple[str, Entrant], Counter] = {}
        self.shares: dict[Entrant, dict[str, float]] = {}
        self.rounds: dict[tuple, list[float]] = defaultdict(list)
        """By measure and by who was measured, a figure for each round."""

    def run_job(self, entrants: list[Entrant]) -> None:
        styles = [(style, entrant) for style in ("sync", "async") for entrant in entrants]
        for _ in range(PROCESSES):
            with ExitStack() as stack:
                workers = {(style, who): stack.enter_context(self._worker(who, style)) for style, who in styles}
                self._one_at_a_time(workers)
                self._many_in_flight({entrant: workers["async", entrant] for entrant in entrants})

    def profile(self) -> None:
        command = [self._program("redraft"), "-m", f"{__package__}.shares"]
        for entrant in (REDRAFT, JOURNALED):
            output = subprocess.check_output(command, cwd=self.home, env=self._variables(entrant, "profile"))
            self.shares[entrant] = json.loads(output)

    def start_up(self) -> None:
        (self.home / "draft.txt").write_text(DRAFT)
        commands = {code: [self._program(library), "-c", code] for code, library in IMPORTS.items()}
        commands |= {line: [self._program("redraft", "redraft"), *line.split()[1:]] for line in COMMANDS}
        for command in commands.values():
            self._cpu_of(command)  # Writes the bytecode, as an installer would have.
        for _ in range(START_ROUNDS):
            for name, command in commands.items():
                self.rounds["start", name].append(self._cpu_of(command))

    def _one_at_a_time(self, workers: dict[tuple[str, Entrant], Order]) -> None:
        for (style, entrant), order in workers.items():
            order(CPU_TASKS)  # To warm up.
            self.sent[style, entrant] = order(1).counts
        for _ in range(CPU_ROUNDS):
            for (style, entrant), order in workers.items():
                self.rounds[style, entrant].append(order(CPU_TASKS).cpu_a_call)

    def _many_in_flight(self, workers: dict[Entrant, Order]) -> None:
        for order in workers.values():
            order(IN_FLIGHT, IN_FLIGHT, LATENCY)  # To open the connections.
        for _ in range(FLIGHT_ROUNDS):
            for entrant, order in workers.items():
                done = order(FLIGHT_TASKS, IN_FLIGHT, LATENCY)
                self.rounds["in flight", entrant].append(done.cpu_a_call)
                self.rounds["rate", entrant].append(FLIGHT_TASKS / done.wall)
        self.server.reset()

    def _variables(self, entrant: Entrant, name: str) -> dict[str, str]:
        journal = {"JOURNAL": str(self.home / f"{name}.db")} if entrant.journal else {}
        return variables(self.home, self.server.url) | journal

    def _cpu_of(self, command: list[str]) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        environment = variables(self.home, self.server.url)
        subprocess.run(command, cwd=self.home, env=environment, stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    @contextmanager
    def _worker(self, entrant: Entrant, style: str) -> Iterator[Order]:
        command = [self._program(entrant.library), "-m", f"{__package__}.worker", entrant.module, style]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

        def order(tasks: int, at_once: int = 1, latency: float = 0.0) -> Done:
            self.server.reset(latency)
            print(json.dumps([tasks, at_once]), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise SystemExit(f"{entrant.title} ({style}) failed. Its error is above.")
            return Done(*json.loads(answer), self.server.reset())

        with subprocess.Popen(command, cwd=self.home, env=self._variables(entrant, style), **pipes) as process:
            yield order
