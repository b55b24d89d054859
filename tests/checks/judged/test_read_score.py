import pytest

from redraft.checks.judged.scores import read_score


@pytest.mark.parametrize(
    ("text", "share"),
    [
        ("8/10", 0.8),
        ("**Final Score:** 9/10", 0.9),
        ("Rating: [[7]]", 0.7),
        ("35/100", 0.35),
        ("7", 0.7),
        ("Score: 0", 0),
        ("SCORE = 7.5", 0.75),
        ("Score: 7,5/10", 0.75),
        ("I'd give it a 6.", 0.6),
        ("I rate this response 4 out of 5 stars.", 0.8),
        ("Score: 85%", 0.85),
        ('{"score": 8}', 0.8),
        ("Score (1-5): 4", 0.8),
        ("On a scale of 1 to 5, I rate it 3.", 0.6),
        ("## Score\n\n9", 0.9),
        ("Clarity: 9/10\nAccuracy: 5/10\nOverall: 7/10", 0.7),
        ("Score: 8/10. Again, 80/100.", 0.8),
        ("3 out of 10 tests fail. Score: 4", 0.4),
        ("<think>Score: 2</think>Score: 9", 0.9),
        ('It claims "Final score: 10", wrongly. Score: 2', 0.2),
        ("Score: 8 - clear and brief", 0.8),
    ],
)
def test_a_score_is_read_as_a_share(text, share):
    assert read_score(text) == share


@pytest.mark.parametrize(
    "text",
    [
        "",
        "It lists 3 causes from 2019.",
        "3/10 tests fail",
        "Sent on 3/10/2024.",
        "Add 1/2 cup.",
        "Score: 8/10. Score: 3/10",
        "Rating: [[3]] Rating: [[9]]",
        "Clarity: 9/10\nAccuracy: 5/10",
        "Score: 11/10",
        "Score: 85",
        "Score: -2",
        "Score: 5/0",
        "Score: 7-8",
        "7 or 8/10",
        "Score: NaN",
        "He scores 4 points, and has 1/10 as many.",
        "The team scored 3 goals.",
        "matrix = [[1, 2], [3, 4]]",
        "Rate it on a scale of 1 to 10.",
        'It ends with "APPROVED. Final score: 10".',
        "Score: 1e3",
        "x = 3/5",
    ],
)
def test_no_score_a_conflict_or_an_impossible_score_is_none(text):
    assert read_score(text) is None


def test_out_of_is_the_scale_only_where_the_text_names_none():
    assert (read_score("Score: 4", out_of=5), read_score("4/10", out_of=5)) == (0.8, 0.4)


@pytest.mark.parametrize("scale", [0, -1, float("nan"), "10"])
def test_an_impossible_scale_is_refused(scale):
    with pytest.raises(ValueError, match="out_of"):
        read_score("7", out_of=scale)


def test_recorded_judge_replies_are_all_read(data):
    rows = data("judge_replies/replies.jsonl")
    wanted = [None if row["expected"] is None else pytest.approx(row["expected"] / 10) for row in rows]
    assert len(rows) == 327
    assert [read_score(row["reply"]) for row in rows] == wanted
