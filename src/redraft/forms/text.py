"""Plain text, and the reading that every other form starts from."""

from collections.abc import Sequence

from redraft.core.form import Form
from redraft.core.records.messages import Reply
from redraft.core.replies import Answer, answer_in
from redraft.core.strategies import Move


class TextForm(Form):
    name = "text"

    def read(self, reply: Reply, move: Move) -> Answer:
        answer = answer_in(reply)
        return self.given(answer.text) if answer.finish == "whole" else answer

    def given(self, text: str) -> Answer:
        found = self.extract(text)
        return Answer(found if found.strip() else text, "whole" if text.strip() else "empty")

    def extract(self, text: str) -> str:
        return text

    def joined(self, others: Sequence[Form]) -> Form:
        """The one form for several checks that each have one of this kind."""
        return self
