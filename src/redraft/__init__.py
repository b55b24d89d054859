"""Make a model's output pass your checks, and learn whether that was worth the cost."""

from redraft import checks
from redraft.batch.comparing.comparison import Comparison
from redraft.batch.comparing.run import acompare, compare
from redraft.batch.run import arun_batch, run_batch
from redraft.core.attempt import Attempt
from redraft.core.budget import Budget
from redraft.core.errors import JournalError, ModelError
from redraft.core.events import Event
from redraft.core.result import Result
from redraft.core.usage import Usage
from redraft.core.verdict import Verdict
from redraft.evaluation import aevaluate, evaluate
from redraft.loop import Loop
from redraft.models.model import Model
from redraft.pipeline import Action, Outcome, Pending, Pipeline
from redraft.store.lessons import Lesson, Lessons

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
    "Result",
    "Usage",
    "Verdict",
    "acompare",
    "aevaluate",
    "arun_batch",
    "checks",
    "compare",
    "evaluate",
    "run_batch",
]
