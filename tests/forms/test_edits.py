import random
import textwrap

import pytest

from redraft import Loop, checks
from redraft.testing import ScriptedModel

NOTICE = (
    "Repairs\n=======\n\nThe lift is out of order until\nMonday, so take the stairs.\n\n"
    "The pool is shut.\nThe gym is shut.\n\nAsk at the desk for help with bags.\n"
)
CODE = (
    "class Cart:\n    def total(self):\n        if self.items:  \n"
    "            return sum(self.items)\n        return 0\n"
)


def block(search, replacement):
    return "\n".join(["<<<<<<< SEARCH", *filter(None, [search, "=======", replacement]), ">>>>>>> REPLACE"])


def revised(draft, reply):
    loop = Loop(ScriptedModel(reply), [lambda text: text != draft], edits="always", max_attempts=2)
    return loop.run("Mend it", draft=draft).attempts[1]


@pytest.mark.parametrize(
    "form",
    [
        "%s",
        "Sure:\n\n```\n%s\n```\nThe rest is unchanged.",
        "notice.md\n```diff\nnotice.md\n%s```",
        "<think>Hm</think>%s",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_chat_and_fences_around_a_block_are_ignored(form, newline):
    reply = (form % block("Monday", "Friday")).replace("\n", newline)
    assert revised(NOTICE, reply).draft == NOTICE.replace("Monday", "Friday")


@pytest.mark.parametrize(
    ("draft", "reply", "old", "new"),
    [
        (NOTICE, block("order until Monday, so\ntake", "use. Take"), "order until\nMonday, so take", "use. Take"),
        (NOTICE, block("The pool is shut.", ""), "The pool is shut.\n", ""),
        (NOTICE, block("Monday", "May") + "\n" + block("May,", "June,"), "Monday", "June"),
        (NOTICE, block("Repairs\n=======", "Notices\n======="), "Repairs", "Notices"),
        (NOTICE, block("Repairs", "Notices"), "Repairs", "Notices"),
        (NOTICE, "1. The day:\n" + textwrap.indent(block("Monday", "May"), "   "), "Monday", "May"),
        (
            NOTICE,
            block("bags.", "bags. The rest of the timetable is unchanged."),
            "bags.",
            "bags. The rest of the timetable is unchanged.",
        ),
        (
            CODE,
            block("if self.items:\n    return sum(self.items)", "if self.open:\n    return 1"),
            "items:  \n            return sum(self.items)",
            "open:\n            return 1",
        ),
        (CODE, block("return 0", "log()\nreturn 1"), "return 0", "log()\n        return 1"),
        (CODE, block("return 0", "log()\n        return 1"), "return 0", "log()\n        return 1"),
        (CODE, block(" " * 12 + "return 0", " " * 12 + "return 1"), "return 0", "return 1"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_edits_apply_as_models_write_them(draft, reply, old, new, newline):
    assert revised(draft.replace("\n", newline), reply).draft == draft.replace(old, new).replace("\n", newline)


@pytest.mark.parametrize(
    ("draft", "reply", "problem"),
    [
        (NOTICE, block("Ask at the counter for help", "x"), "real text:\nAsk at the desk for help with bags."),
        (NOTICE, block("is shut", "is open"), "more than one place"),
        ("ha ha ha", block("ha ha", "ho"), "more than one place"),
        (CODE, block("if self.items:\nreturn sum(self.items)", "pass"), "            return sum(self.items)"),
        (NOTICE, block("", "More."), "no text to find"),
        (NOTICE, block(NOTICE.strip(), ""), "leave nothing"),
        (NOTICE, "<<<<<<< SEARCH\nMonday\n=======\nFriday", "broken"),
        (NOTICE, "<<<<<<< SEARCH\nMonday\n>>>>>>> REPLACE", "broken"),
        (NOTICE, block("Monday", "May") + "\npool\n=======\nbar\n>>>>>>> REPLACE", "broken"),
        (CODE, block("return 0", "return None\n=======\nreturn 1"), "broken"),
        (NOTICE, "--- a\n+++ b\n@@ -1 +1 @@\n-Repairs\n+Works", "another format"),
        (NOTICE, "```diff\n-Repairs\n+Works\n```", "another format"),
        (NOTICE, "*** Begin Patch\n-Repairs\n+Works", "another format"),
        (NOTICE, "------- SEARCH\nMonday\n=======\nMay\n+++++++ REPLACE", "another format"),
        (NOTICE, "The lift works. The rest is unchanged.", "placeholder"),
        (NOTICE, "The lift works.\n\n[Sections 2 to 4 as before]", "placeholder"),
        (NOTICE, "The lift works.\n\n[...]", "placeholder"),
        (CODE, block("        return 0", "        # ... existing code ...\n        return 1"), "placeholder"),
    ],
)
def test_a_reply_that_cannot_be_applied_is_unusable_and_says_why(draft, reply, problem):
    attempt = revised(draft, reply)
    assert attempt.finish == "unusable"
    assert problem in attempt.problems[0]


def test_a_reply_with_no_block_is_a_whole_new_version():
    assert revised(NOTICE, "All is well.").draft == "All is well."


def test_marks_and_placeholders_that_the_draft_holds_are_text():
    guide = f"{NOTICE}\n{block('old', 'new')}\n\nThe rest is unchanged.\n\n@@ -1 +1 @@\n"
    expected = guide.replace("new", "fresh")
    assert revised(guide, expected).draft == expected
    assert revised(guide, block(block("old", "new"), block("old", "fresh"))).draft == expected
    assert revised(guide, block("Monday", "May")).draft == guide.replace("Monday", "May")


def test_marks_are_text_where_no_edits_were_asked_for():
    reply = block("old", "new")
    assert Loop(ScriptedModel(reply), [checks.contains("SEARCH")]).run("Show the format").output == reply


@pytest.mark.parametrize("seed", range(40))
def test_edits_apply_all_or_none_and_touch_nothing_else(seed):
    chance = random.Random(seed)
    gaps = [" ", " ", "\n", "\r\n", " \n", "\n\n", "\t", "\x0c", "\u2028", "\n    ", "\xa0", "\r"]
    words = [f"<{chance.choice(['é', '町', '😀', chr(92), '.*'])}{number}>" for number in range(60)]
    draft = expected = "\ufeff" + "".join(word + chance.choice(gaps) for word in words)
    blocks = []
    for word in chance.sample(words, chance.randint(1, 5)):
        blocks.append(block(word, rf"\1 {word[1:-1]}"))
        expected = expected.replace(word, rf"\1 {word[1:-1]}")
    assert revised(draft, "\n".join(blocks)).draft == expected
    blocks.insert(chance.randint(0, len(blocks)), block(chance.choice(["<absent>", "<"]), "x"))
    result = Loop(ScriptedModel("\n".join(blocks)), [lambda text: False], edits="always", max_attempts=2).run(
        "Mend it", draft=draft
    )
    assert (result.attempts[1].finish, result.output) == ("unusable", draft)
