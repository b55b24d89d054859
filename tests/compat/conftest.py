import pytest


@pytest.fixture(autouse=True)
def no_langchain_tracing(isolated, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")


@pytest.fixture(autouse=True)
def in_an_empty_folder(folder):
    """`prompt_dir` looks in the working folder."""
