"""azcore's Reflexion: attempt, score, reflect, and try again."""

from redraft.compat.azcore.agents import Agent, ReflexionAgent
from redraft.compat.azcore.results import Iteration, MaxIterationsReachedError, NoImprovementError, ReflexionResult

__all__ = [
    "Agent",
    "Iteration",
    "MaxIterationsReachedError",
    "NoImprovementError",
    "ReflexionAgent",
    "ReflexionResult",
]
