"""Make a model's output pass your checks, and learn whether that was worth the cost."""

from importlib import import_module
from typing import TYPE_CHECKING

# Each name is imported at its first use, so that nobody waits for the parts that they leave alone.
_HOMES = {
    "auditing": ["audit"],
    "comparison.comparison": ["Comparison"],
    "comparison.run": ["acompare", "compare"],
    "batch.run": ["arun_batch", "run_batch"],
    "core.records.attempt": ["Attempt"],
    "core.steps.budget": ["Budget"],
    "core.errors": ["JournalError", "ModelError"],
    "core.records.events": ["Event"],
    "core.records.result": ["Result"],
    "core.records.usage": ["Usage"],
    "core.records.verdict": ["Verdict"],
    "evaluation": ["aevaluate", "evaluate"],
    "loop": ["Loop"],
    "models.model": ["Model"],
    "pipeline": ["Action", "Outcome", "Pending", "Pipeline"],
    "projects.project": ["Project"],
    "store.lessons.scope": ["Lesson", "Lessons"],
}

if TYPE_CHECKING:
    from redraft import checks as checks
    from redraft.auditing import audit as audit
    from redraft.batch.run import arun_batch as arun_batch
    from redraft.batch.run import run_batch as run_batch
    from redraft.comparison.comparison import Comparison as Comparison
    from redraft.comparison.run import acompare as acompare
    from redraft.comparison.run import compare as compare
    from redraft.core.errors import JournalError as JournalError
    from redraft.core.errors import ModelError as ModelError
    from redraft.core.records.attempt import Attempt as Attempt
    from redraft.core.records.events import Event as Event
    from redraft.core.records.result import Result as Result
    from redraft.core.records.usage import Usage as Usage
    from redraft.core.records.verdict import Verdict as Verdict
    from redraft.core.steps.budget import Budget as Budget
    from redraft.evaluation import aevaluate as aevaluate
    from redraft.evaluation import evaluate as evaluate
    from redraft.loop import Loop as Loop
    from redraft.models.model import Model as Model
    from redraft.pipeline import Action as Action
    from redraft.pipeline import Outcome as Outcome
    from redraft.pipeline import Pending as Pending
    from redraft.pipeline import Pipeline as Pipeline
    from redraft.projects.project import Project as Project
    from redraft.store.lessons.scope import Lesson as Lesson
    from redraft.store.lessons.scope import Lessons as Lessons
else:  # Hidden from type checkers, which would then accept a misspelt name.
    __all__ = sorted(["checks", *(name for names in _HOMES.values() for name in names)])

    def __getattr__(name: str) -> object:
        if name == "checks":
            return import_module("redraft.checks")
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"redraft.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'redraft' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
