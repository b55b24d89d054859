"""Turns flags into a loop."""

from pathlib import Path
from typing import Any

from redraft.cli.check_flags import checks_from
from redraft.cli.console import say
from redraft.cli.flags import LoopFlags
from redraft.cli.model_flags import announce, judge_from, worker_from
from redraft.cli.settings import given
from redraft.core.budget import Budget
from redraft.core.prompting import PROMPTS
from redraft.loop import Loop

_PASSED_ON = ("max_attempts", "min_attempts", "patience", "strategy", "instructions", "lessons")


def loop_from(flags: LoopFlags, journal: Path, *, will_call: bool = True) -> Loop:
    worker, judge, checks = worker_from(flags), judge_from(flags), checks_from(flags)
    options: dict[str, Any] = {name: value for name, value in given(flags).items() if name in _PASSED_ON}
    loop = Loop(
        worker,
        checks,
        judge=judge,
        budget=None if flags.budget is None else Budget(usd=flags.budget),
        prompts=None if flags.prompts is None else _prompts_in(Path(flags.prompts)),
        journal=journal,
        **options,
    )
    if not checks:
        say("No check was given, so only a model's opinion backs the result.")
    if will_call:
        announce(worker, judge, by_default=flags.model is None)
    return loop


def _prompts_in(folder: Path) -> dict[str, Path]:
    files = {file.stem: file for file in folder.glob("*.md") if file.stem.lower() != "readme"}
    if not files:
        raise ValueError(
            f"{folder} holds no prompts. Name each one NAME.md, where NAME is one of: {', '.join(PROMPTS)}."
        )
    return files
