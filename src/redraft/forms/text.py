"""Plain text, and the reading that every other form starts from."""

from collections.abc import Sequence

from redraft.core.form import Form
from redraft.core.records.messages import Reply
from redraft.core.replies import Answer, Unusable, answer_in, without_thought
from redraft.core.strategies import Move


class TextForm(Form):
    name = "text"

    def read(self, reply: Reply, move: Move) -> Answer:
        answer = answer_in(reply, move.base.draft if move.base else "")
        return self._extracted(answer.text) if answer.finish == "whole" else answer

    def given(self, text: str) -> Answer:
        answer = self._extracted(text if self.name == "text" else without_thought(text) or text)
        is_alone = answer.text.split() == text.split()
        return answer._replace(text=text) if is_alone else answer

    def _extracted(self, text: str) -> Answer:
        try:
            found = self.extract(text)
        except Unusable as problem:
            return Answer(text, "unusable", str(problem))
        return Answer(found if found.strip() else text, "whole" if text.strip() else "empty")

    def extract(self, text: str) -> str:
        """The draft without the chat around it. Raises `Unusable` where that would be a guess."""
        return text

    def joined(self, others: Sequence[Form]) -> Form:
        """The one form for several checks that each have one of this kind."""
        return self
