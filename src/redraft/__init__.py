"""Make a model's output pass your checks, and learn whether that was worth the cost."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Action",
    "Attempt",
    "Budget",
    "Comparison",
    "Event",
    "JournalError",
    "Lesson",
    "Lessons",
    "Loop",
    "Model",
    "ModelError",
    "Outcome",
    "Pending",
    "Pipeline",
    "Project",
    "Result",
    "Usage",
    "Verdict",
    "acompare",
    "aevaluate",
    "arun_batch",
    "audit",
    "checks",
    "compare",
    "evaluate",
    "run_batch",
]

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
    from redraft import checks
    from redraft.auditing import audit
    from redraft.batch.run import arun_batch, run_batch
    from redraft.comparison.comparison import Comparison
    from redraft.comparison.run import acompare, compare
    from redraft.core.errors import JournalError, ModelError
    from redraft.core.records.attempt import Attempt
    from redraft.core.records.events import Event
    from redraft.core.records.result import Result
    from redraft.core.records.usage import Usage
    from redraft.core.records.verdict import Verdict
    from redraft.core.steps.budget import Budget
    from redraft.evaluation import aevaluate, evaluate
    from redraft.loop import Loop
    from redraft.models.model import Model
    from redraft.pipeline import Action, Outcome, Pending, Pipeline
    from redraft.projects.project import Project
    from redraft.store.lessons.scope import Lesson, Lessons
else:  # Hidden from type checkers, which would then accept a misspelt name.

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
