import asyncio
import json
import pickle

import pytest

import redraft
from redraft.checks.citing import sources as citations_sources
from redraft.checks.citing.check import citations


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "otters.md").write_text("Sea otters hold hands\nwhile they sleep. They don't drift apart.")
    (tmp_path / "kelp.txt").write_text("Kelp grows 45 cm a day in cold water.", encoding="utf-16")
    (tmp_path / ".secret").write_text("hidden words")
    return tmp_path


def problems(folder, draft):
    return "\n".join(asyncio.run(citations(folder).verdict(draft, None)).problems)


@pytest.mark.parametrize(
    "draft",
    [
        "# Otters\n\nThey hold hands [otters].\n\n---\n\n**Kelp**\n\nIt is fast [Kelp.txt, p. 2].",
        'They “hold hands while they sleep” [otters] and kelp "grows 45 cm" [kelp].',
        'It says "Sea otters … sleep. They don’t drift" [otters][kelp].',
        '"[S]ea otters hold hands [...] they sleep." [otters]',
        "The report says:\n\n> Kelp grows 45 cm\n> a day\n\n[kelp]",
        "Facts:\n\n- hands [otters]\n- growth [kelp; otters]",
        "See [the site](https://example.com) and `rows[0]` [otters].\n\n```\nx = a[1]\n```",
        "[kelp] says \"cold water\", but [otters] is silent. The otters' paws aren't cold.",
    ],
)
def test_a_well_cited_draft_passes(folder, draft):
    assert problems(folder, draft) == ""


@pytest.mark.parametrize(
    ("draft", "problem"),
    [
        ("# Only a title", "cites no source"),
        ("Hands [otters].\n\nKelp is fast.", 'This paragraph cites no source: "Kelp is fast."'),
        ("Hands [whales].", "[whales] is not a source. Cite one of: [kelp], [otters]."),
        ("Hands [otters, 7].", "[7] is not a source"),
        ('They "hold paws" [otters].', '"hold paws" is not in [otters]'),
        ("They 'hold paws' [otters].", '"hold paws" is not in [otters]'),
        ('They like "cold water" [otters]. Kelp too [kelp].', "It is in [kelp]."),
        ('It "grows 4" [kelp].', "is not in [kelp]"),
        ('They "sleep ... hold hands" [otters].', "is not in [otters]"),
        ("> Kelp never grows [kelp]", "is not in [kelp]"),
    ],
)
def test_each_fault_is_named(folder, draft, problem):
    assert problem in problems(folder, draft)


def test_sources_of_one_name_are_cited_by_path(folder):
    (folder / "old").mkdir()
    (folder / "old/kelp.txt").write_text("Kelp is slow.")
    assert problems(folder, '"Kelp is slow" [old/kelp.txt].') == ""
    assert "[kelp] is not a source" in problems(folder, "Slow [kelp].")


def test_identity_follows_the_sources(folder):
    before = pickle.loads(pickle.dumps(citations(folder))).identity()
    assert before == citations(folder).identity()
    (folder / "kelp.txt").write_text("Changed.")
    assert before != citations(folder).identity()


@pytest.mark.parametrize(("name", "content"), [("paper.pdf", b"%PDF-1.4"), ("photo.png", b"\x89PNG\r\n\0\0\0\r")])
def test_a_file_that_is_no_text_is_named(folder, name, content):
    (folder / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} is not"):
        citations(folder)


@pytest.mark.parametrize("limit", ["MAX_SOURCES", "MAX_CHARACTERS"])
def test_too_many_or_too_long_sources_are_refused(folder, monkeypatch, limit):
    monkeypatch.setattr(citations_sources, limit, 1)
    with pytest.raises(ValueError, match="over the limit"):
        citations(folder)


def test_a_missing_or_empty_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not a folder"):
        citations(tmp_path / "absent")
    with pytest.raises(ValueError, match="no sources"):
        citations(tmp_path)


def test_the_worker_sees_the_visible_sources_and_no_judge_is_called_unasked(folder):
    requests = []
    result = redraft.Loop(lambda prompt: requests.append(prompt) or "Fast [kelp].", [citations(folder)]).run("Write")
    assert result.passed
    [request] = requests
    assert "[kelp]\nKelp grows 45 cm" in request
    assert "square brackets" in request
    assert "hidden words" not in request


@pytest.mark.parametrize("on_the_loop", [True, False])
def test_a_judge_holds_claims_against_their_sources(folder, on_the_loop):
    drafts = iter(["Kelp shrinks [kelp].", "Kelp is fast [kelp]."])

    def judge(prompt):
        assert "Kelp grows 45 cm" in prompt
        found = ["The source says that it grows."] if "Kelp shrinks" in prompt else []
        return json.dumps({"problems": found, "fix": "", "pass": not found})

    check = citations(folder, judge=None if on_the_loop else judge)
    result = redraft.Loop(lambda _: next(drafts), [check], judge=judge if on_the_loop else None).run("Write")
    assert (result.passed, result.output, len(result.attempts)) == (True, "Kelp is fast [kelp].", 2)
