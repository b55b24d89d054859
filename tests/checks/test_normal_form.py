import pytest

from redraft import checks, evaluate


@pytest.mark.parametrize(
    ("phrase", "draft"),
    [
        ("can't refund", "We can’t refund it."),
        ("can’t refund", "We can't\r\n  refund it."),
        ('say "no"', "They say\u00a0“no”."),
        ("9-5", "Open 9–5."),
        ("well-known", "It is well-\nknown."),
        ("final offer", "Our ﬁnal of\u00adfer\u200b."),
        ("ABC", "ＡＢＣ"),
        ("退款", "不能退\n款了"),
        ("—", "Yes — no"),
    ],
)
@pytest.mark.parametrize("whole_words", [False, True])
def test_a_phrase_is_found_however_it_is_typed_or_wrapped(phrase, draft, whole_words):
    assert evaluate(draft, checks.contains(phrase, whole_words=whole_words)).passed
    assert not evaluate(draft, checks.excludes(phrase, whole_words=whole_words)).passed


@pytest.mark.parametrize(
    ("phrase", "draft"),
    [("—", "well-known, 9–5"), ("’", "can't"), ("  ", "a b\nc"), ("...", "Well…"), ("102", "10²"), (" a ", "cat")],
)
def test_marks_alone_are_matched_exactly_and_other_text_stays_different(phrase, draft):
    assert evaluate(draft, checks.excludes(phrase)).passed


def test_an_excluded_phrase_has_the_line_of_its_first_use():
    [verdict] = evaluate("ﬁne\n\nto\ndo, to do\n—", checks.excludes("to do", "x", "—")).verdicts
    assert list(verdict.lines) == [3, 5]
    assert "2 times" in verdict.problems[0]


@pytest.mark.parametrize(
    ("draft", "count"),
    [
        ("字" * 2000, 2000),
        ("你好，世界。", 4),
        ("用Python写 it", 4),
        ("ありがとう", 5),
        ("안녕 하세요", 2),
        ("a \u200b b", 2),
    ],
    ids=range(6),
)
def test_scripts_without_spaces_are_counted_by_character(draft, count):
    assert evaluate(draft, checks.words(min=count, max=count)).passed
