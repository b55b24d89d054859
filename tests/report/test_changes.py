import json
import random
import re

import pytest

from redraft import Loop, Project, checks
from redraft.report.changes import changes
from redraft.report.html import run_page
from redraft.testing import ScriptedModel


@pytest.mark.parametrize(
    ("count", "share", "indent"), [(200, 0.1, 1), (9000, 0.001, 1), (9000, 0.5, 1), (9000, 0.1, None)]
)
def test_a_diff_gives_both_drafts_back_and_marks_only_what_changed(count, share, indent):
    chance = random.Random(1)
    old = [chance.randrange(10, 99) for _ in range(count)]
    new = [100 if chance.random() < share else number for number in old]
    before, after = (json.dumps(each, indent=indent) for each in (old, new))
    found = changes(before, after)
    assert "".join(text for kind, text in found if kind != "added") == before
    assert "".join(text for kind, text in found if kind != "removed") == after
    assert sum(len(text) for kind, text in found if kind == "added") <= 2 * new.count(100) * len(" 100,\n")


def test_a_page_names_an_edit_and_its_model_and_folds_what_stayed():
    model = ScriptedModel("<<<<<<< SEARCH\nLyon\n=======\nParis\n>>>>>>> REPLACE")
    result = Loop(model, checks.contains("Paris")).run("Mend it", draft="Some words. " * 300 + "Lyon")
    page = run_page(result)
    assert "edits attempt 1" in page and f">{result.best.model}<" in page
    assert re.search(
        r"3,2\d\d unchanged characters</span>(words. )?(Some words. )+<del>Lyon</del><ins>Paris</ins>", page
    )


def test_a_page_shows_a_projects_attempts_by_file(tmp_path):
    (tmp_path / "a b.txt").write_text("one\n-- two\n")
    model = ScriptedModel("a b.txt\n```\none\n<three>\n```\nnew.txt\n```\nfour\n```")
    page = run_page(Loop(model, lambda patch: True).run("Change it", project=Project(tmp_path)))
    assert "No file is changed." in page
    assert re.findall(r"<h4>(.*?) <span><ins>(.*?)</ins> <del>(.*?)</del>", page)[:2] == [
        ("a b.txt", "+1", "−1"),
        ("new.txt", "+1", "−0"),
    ]
    assert " one\n<del>--- two\n</del><ins>+&lt;three&gt;\n</ins>" in page
