"""The words that providers use for why a reply ended."""

from redraft.core.records.attempt import Finish

_WHOLE = {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "completed"}
_CALLING = {"tool_calls", "tool_call", "tool_use", "function_call"}
_REFUSED = {"content_filter", "content_filtered", "refusal", "safety", "prohibited_content", "guardrail_intervened"}


def finish_for(reason: str) -> Finish:
    """A word that we do not know is not a finished draft."""
    reason = reason.lower()
    return "refused" if reason in _REFUSED else "whole" if reason in _WHOLE or reason in _CALLING else "cut_off"
