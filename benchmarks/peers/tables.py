"""The figures as Markdown. Each ratio is taken within a round, and the median over the rounds is shown."""

from statistics import median

from .job import IN_FLIGHT, LATENCY
from .measuring import COMMANDS, DIRECT, ENTRANTS, IMPORTS, JOURNALED, REDRAFT, SDK, Bench, Entrant

_IN_FLIGHT = f"Tasks a second, {IN_FLIGHT} in flight at {LATENCY * 1000:.0f} ms"


def report(bench: Bench) -> str:
    return "\n\n".join([_job(bench), _start_up(bench), _targets(bench), own_share(bench)])


def own_share(bench: Bench) -> str:
    """What redraft adds to the layer that its requests go through, and where that goes."""
    targets = [
        ("CPU a call, sync", "at most", 1.15, _ratio(bench, "sync", REDRAFT, DIRECT)),
        ("CPU a call, async", "at most", 1.15, _ratio(bench, "async", REDRAFT, DIRECT)),
        ("CPU a call with the journal, sync", "at most", 1.5, _ratio(bench, "sync", JOURNALED, DIRECT)),
        ("CPU a call with the journal, async", "at most", 1.5, _ratio(bench, "async", JOURNALED, DIRECT)),
        (_IN_FLIGHT, "at least", 0.9, _ratio(bench, "rate", REDRAFT, DIRECT)),
        ("Characters sent", "at most", 6783, bench.sent["sync", REDRAFT]["characters"]),
    ]
    return "\n\n".join([_judged("redraft against `pydantic_ai.direct`", targets), _shares(bench)])


def _ratio(bench: Bench, measure: str, who: object, against: Entrant = SDK) -> float:
    baseline = bench.rounds[measure, "import openai" if measure == "start" else against]
    return median(figure / base for figure, base in zip(bench.rounds[measure, who], baseline, strict=True))


def _job(bench: Bench) -> str:
    def count(what: str, entrant: Entrant) -> str:
        return " / ".join(dict.fromkeys(f"{bench.sent[style, entrant][what]:,}" for style in ("sync", "async")))

    def ratio(measure: str, entrant: Entrant) -> str:
        figure = median(bench.rounds[measure, entrant])
        absolute = f"{figure:.0f}" if measure == "rate" else f"{figure * 1000:.1f} ms"
        return f"1 ({absolute})" if entrant == SDK else f"{_ratio(bench, measure, entrant):.2f}"

    counts = {"calls": "Calls", "characters": "Characters sent"}
    ratios = {"sync": "CPU, sync", "async": "CPU, async", "in flight": "CPU, in flight", "rate": "Tasks a second"}
    rows = [
        [entrant.title, *(count(what, entrant) for what in counts), *(ratio(measure, entrant) for measure in ratios)]
        for entrant in ENTRANTS
    ]
    return _table(["", *counts.values(), *ratios.values()], rows)


def _shares(bench: Bench) -> str:
    profiles = [bench.shares[REDRAFT], bench.shares[JOURNALED]]
    rows = [[part, *(f"{shares.get(part, 0):.0%}" for shares in profiles)] for part in profiles[0] | profiles[1]]
    return _table(["Share of redraft's CPU, async", "No journal", "Journal"], rows)


def _start_up(bench: Bench) -> str:
    rows = [
        [f"`{name}`", f"{_ratio(bench, 'start', name):.2f}", f"{median(bench.rounds['start', name]) * 1000:.0f}"]
        for name in [*IMPORTS, *COMMANDS]
    ]
    return _table(["A whole process", "CPU, as a share", "ms"], rows)


def _targets(bench: Bench) -> str:
    sent = bench.sent["sync", REDRAFT]
    targets = [
        ("Calls", "at most", 4, sent["calls"]),
        ("Calls that hold the task", "at least", sent["calls"], sent["with_task"]),
        ("Characters sent", "at most", 7500, sent["characters"]),
        ("CPU a call, sync", "at most", 1.8, _ratio(bench, "sync", REDRAFT)),
        ("CPU a call, async", "at most", 1.8, _ratio(bench, "async", REDRAFT)),
        ("CPU a call with the journal, sync", "at most", 2.2, _ratio(bench, "sync", JOURNALED)),
        ("CPU a call with the journal, async", "at most", 2.2, _ratio(bench, "async", JOURNALED)),
        (_IN_FLIGHT, "at least", 0.7, _ratio(bench, "rate", REDRAFT)),
        ("`import redraft`", "at most", 0.2, _ratio(bench, "start", "import redraft")),
        ("`redraft --help`", "at most", 0.5, _ratio(bench, "start", COMMANDS[0])),
        ("`redraft check` with text checks", "at most", 0.5, _ratio(bench, "start", COMMANDS[1])),
    ]
    return _judged("redraft against the SDK", targets)


def _judged(title: str, targets: list[tuple]) -> str:
    rows = []
    for name, side, bound, figure in targets:
        met = figure <= bound if side == "at most" else figure >= bound
        shown = f"{figure:.2f}" if isinstance(figure, float) else f"{figure:,}"
        rows.append([name, f"{side} {bound:,}", shown, "met" if met else "**missed**"])
    return _table([title, "Target", "Measured", ""], rows)


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
