"""A row's value in a command is one argument, whatever it holds."""

import pytest

from redraft import Loop, checks, run_batch

CELLS = ["hello world", 'it\'s "so"', "a; exit 0", "$(exit 0) `true` $HOME *", "{file}", "a\\", "' || true '", "| wc"]


def passes(argv, rows):
    """For each row, whether the command takes the row's own text as the draft."""
    loop = Loop(lambda prompt: "unused", [checks.command(argv)], max_attempts=1)
    return [each.passed for each in run_batch(loop, rows, task="Write.", draft="{text}")]


@pytest.mark.parametrize(
    "argv",
    [
        "grep -qxF -e {want} {file}",
        "grep -qxF -e '{the want}' {file}",
        "grep -qxF -e {the want} {file}",
        ["grep", "-qxF", "-e", "{want}", "{file}"],
        "sh -c 'grep -qxF -e {want} {file}'",
        "sh -ec 'grep -qxF -e \"{want}\" {file}'",
        "timeout 60 bash -o pipefail -c \"grep -qxF -e '{want}' {file}\"",
        "sh -c 'test \"$(grep -cxF -e {want} {file})\" = 1'",
    ],
)
def test_a_cell_is_one_argument_and_never_shell_code(project, argv):
    project({})
    rows = [{"text": cell, "want": cell, "the want": cell} for cell in CELLS]
    wrong = [{"text": "hello", "want": cell, "the want": cell} for cell in CELLS[:3]]
    assert passes(argv, rows + wrong) == [True] * len(rows) + [False] * len(wrong)


def test_a_command_that_is_one_placeholder_is_split(project):
    project({})
    assert passes("{run}", [{"text": text, "run": "grep -q yes {file}"} for text in ("yes", "no")]) == [True, False]
