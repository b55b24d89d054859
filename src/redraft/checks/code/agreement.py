"""Whether two drafts give the same results on inputs varied from the asserts. It needs no model."""

import copy

from redraft.checks.code.suite import TestsCheck
from redraft.core.form import Agreement
from redraft.core.prompts.rendering import shorten
from redraft.forms.code import NOT_COMPARED
from redraft.sandbox.running import cancellable

_LONGEST_CALL_SHOWN = 200


async def agreement(check: TestsCheck, draft: str, other: str) -> Agreement:
    """Each draft runs in a sandbox of its own. An input on which either raises or takes too long is left out."""
    probe = copy.copy(check)
    probe.runner = "compare_calls"
    ours, ours_finished = await cancellable(lambda: _results(probe, draft))
    theirs, theirs_finished = await cancellable(lambda: _results(probe, other))
    shared = [call for call in ours if call in theirs]
    for call in shared:
        (digest, _, result), (other_digest, _, other_result) = ours[call].partition(" "), theirs[call].partition(" ")
        if digest != other_digest:
            shown = shorten(call.partition(" ")[2], _LONGEST_CALL_SHOWN)
            return Agreement(False, f"{shown} gives {result} in one draft and {other_result} in the other.")
    if shared:
        return Agreement(True)
    return NOT_COMPARED if ours_finished and theirs_finished else Agreement(False, "A draft crashed on varied input.")


def _results(probe: TestsCheck, draft: str) -> tuple[dict[str, str], bool]:
    """For each call, a digest of its result and then its start. Also whether the run came to its end."""
    events, _ = probe.run_once(draft, [], probe.timeout)
    return {call: text for event, call, text in events if event == "result"}, ["finished", "", ""] in events
