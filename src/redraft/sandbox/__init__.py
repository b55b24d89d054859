"""Runs code that a model wrote."""

from redraft.sandbox.choice import why_unavailable
from redraft.sandbox.protocol import Outcome, Sandbox

__all__ = ["Outcome", "Sandbox", "why_unavailable"]
