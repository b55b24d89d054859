"""The Reflection pattern of agent-patterns."""

from redraft.compat.agent_patterns.agent import ReflectionAgent

__all__ = ["ReflectionAgent"]
