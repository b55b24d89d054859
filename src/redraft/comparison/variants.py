"""The things to compare: the strategies of one loop, the parts of a ladder, or whole loops."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from redraft.batch.plan import BatchPlan, setup_of
from redraft.core.check import Check
from redraft.core.identity import Identity
from redraft.core.steps.budget import Budget
from redraft.core.strategies import STRATEGIES, strategy_named
from redraft.loop import Loop
from redraft.runs.driver import Setup


class Variants(NamedTuple):
    setups: Mapping[str, Setup]
    are_strategies: bool = False
    """If so, the first is `single`, whose draft they all start from."""

    @property
    def first(self) -> Setup:
        return next(iter(self.setups.values()))

    def plans(
        self, base: BatchPlan, holdout: tuple[Check, ...], identities: Mapping[str, Identity] | None = None
    ) -> list[BatchPlan]:
        """They share one journal and the tightest budget. None has lessons, or one would learn from another."""
        setups = self.setups.values()
        budget = _tightest([setup.job.budget for setup in setups if setup.job.budget])
        journal = next((setup.journal for setup in setups if setup.journal), None)
        return [
            replace(
                base,
                setup=replace(_with_job(setup, budget=budget), journal=journal, lessons=None),
                holdout=holdout,
                variant=name,
                identity=(identities or {}).get(name, {}),
            )
            for name, setup in self.setups.items()
        ]

    def notes(self) -> list[str]:
        learns = any(setup.lessons for setup in self.setups.values())
        return ["Lessons were left out, since one strategy would have learned from another."] * learns


def variants_of(loop: Loop | Mapping[str, Loop], strategies: Iterable[str] | None) -> Variants:
    if not isinstance(loop, Mapping):
        setup = setup_of(loop)
        if setup.job.escalate and strategies is None:
            return Variants(_ladder_and_its_parts(setup))
        return Variants(_strategies(setup, strategies), are_strategies=True)
    if strategies is not None:
        raise ValueError("Compare strategies or whole loops, not both. Give each loop its own strategy.")
    if not loop or not all(isinstance(name, str) and name.strip() for name in loop):
        raise ValueError('Give each loop a name, as in {"cheap": one_loop, "strong": another}.')
    return Variants({name: setup_of(each) for name, each in loop.items()})


def _strategies(setup: Setup, strategies: Iterable[str] | None) -> dict[str, Setup]:
    given = strategies.split(",") if isinstance(strategies, str) else STRATEGIES if strategies is None else strategies
    names = [name for name in dict.fromkeys(str(name).strip() for name in given) if name != "single"]
    if not names:
        raise ValueError(f"Name at least one strategy to compare with single: {', '.join(STRATEGIES)}.")
    one_draft = replace(setup.job.limits, max_attempts=1, min_attempts=1)
    single = _with_job(setup, strategy=STRATEGIES["resample"], limits=one_draft)
    return {"single": single} | {name: _with_job(setup, strategy=strategy_named(name)) for name in names}


def _ladder_and_its_parts(setup: Setup) -> dict[str, Setup]:
    """All keep the ladder's judge, so that a pass means the same for each."""
    job, setups = setup.job, dict[str, Setup]()
    for place, model in enumerate(job.ladder.values(), 1):
        name = f"{model.name} ({place})" if model.name in {*setups, "ladder", "confirmed"} else model.name
        setups[name] = _with_job(setup, worker=model, escalate=(), confirm=None)
    setups["ladder"] = _with_job(setup, confirm=None)
    return setups | ({"confirmed": setup} if job.confirm else {})


def _with_job(setup: Setup, **changes: Any) -> Setup:
    return replace(setup, job=replace(setup.job, **changes))


def _tightest(budgets: list[Budget]) -> Budget | None:
    caps = [(name, cap) for budget in budgets for name, cap in asdict(budget).items() if cap is not None]
    return Budget(**dict(sorted(caps, reverse=True))) if caps else None
