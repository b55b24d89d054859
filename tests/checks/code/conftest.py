import textwrap

import pytest

from redraft.sandbox import why_unavailable


@pytest.fixture(autouse=True)
def needs_the_sandbox(request):
    if reason := why_unavailable():
        pytest.skip(f"no sandbox here: {reason}")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files into an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        return tmp_path

    return write
