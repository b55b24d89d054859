from tests.public_api import PINNED, facts


def test_nothing_that_was_released_is_gone_or_changed():
    assert sorted(set(PINNED.read_text().splitlines()) - set(facts())) == []


def test_every_public_name_is_pinned():
    assert sorted(set(facts()) - set(PINNED.read_text().splitlines())) == [], (
        "If these are to stay, run scripts/refresh."
    )
