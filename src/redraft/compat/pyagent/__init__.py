"""The reflection patterns of pyagent-patterns, with its agents and providers."""

from redraft.compat.pyagent.agents import Agent, AnthropicLLM, LiteLLM, Message, OpenAILLM
from redraft.compat.pyagent.patterns import CrossReflection, EvaluatorOptimizer, Result, SelfReflection

__all__ = [
    "Agent",
    "AnthropicLLM",
    "CrossReflection",
    "EvaluatorOptimizer",
    "LiteLLM",
    "Message",
    "OpenAILLM",
    "Result",
    "SelfReflection",
]
