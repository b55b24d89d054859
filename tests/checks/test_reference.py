import asyncio

import pytest

from redraft.checks.similarity import reference

TEXT = "The outage began at 09:15 and lasted 40 minutes."


def verdict(draft, text=TEXT, **options):
    return asyncio.run(reference(text, **options).verdict(draft, None))


def test_case_spacing_and_punctuation_do_not_count():
    assert verdict("the OUTAGE began at 09:15,\nand lasted 40 minutes").score == 1


def test_a_nearer_draft_scores_higher():
    scores = [verdict(draft).score for draft in ("", "The outage began", "The outage began at 09:15", TEXT)]
    assert scores == sorted(set(scores))
    assert scores[0] == 0


def test_the_problem_names_what_is_missing():
    assert "Missing: and, lasted, 40, minutes." in verdict("The outage began at 09:15", at_least=0.9).problems[0]


def test_padding_fails_though_nothing_is_missing():
    assert "No word is missing" in verdict(TEXT + " filler" * 50).problems[0]


def test_one_word_and_unspaced_scripts_are_compared():
    assert verdict("Paris", "paris").score == 1
    assert 0.5 < verdict("今天天气很好", "今天天气不好").score < 1


def test_the_worker_is_told_nothing_up_front():
    assert reference(TEXT).requirement == reference(TEXT).sources == ""


@pytest.mark.parametrize(("text", "bar"), [("", 0.5), (None, 0.5), (TEXT, 80), (TEXT, float("nan"))])
def test_unusable_arguments_are_refused(text, bar):
    with pytest.raises(ValueError, match="reference needs|at_least"):
        reference(text, at_least=bar)
