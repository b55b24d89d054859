"""Plan, work, check, approve, act."""

from redraft.pipeline.action import Action
from redraft.pipeline.outcome import Outcome, Pending
from redraft.pipeline.pipeline import Pipeline

__all__ = ["Action", "Outcome", "Pending", "Pipeline"]
