"""What a `local` model name stands for, and where its files are kept."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

_WORD = r"\w(?:[\w.-]*\w)?"
_HUB_NAME = re.compile(rf"(?P<repo>{_WORD}/{_WORD})(?:/(?P<file>(?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf))?")
_SMOLLM2 = re.compile(r"(?:(?:HuggingFaceTB/)?SmolLM2-)?(135M|360M|1\.7B)(?:-Instruct)?", re.IGNORECASE)
_DOWNLOAD_SIZES = {"135M": "up to 0.3 GB", "360M": "up to 0.7 GB", "1.7B": "up to 3.4 GB"}
_FORMS = "Use local, local:135M, local:360M, local:1.7B, local:FILE.gguf, local:ORG/REPO or local:ORG/REPO/FILE.gguf."


@dataclass(frozen=True)
class HubModel:
    repo: str
    file: str | None = None
    gguf_repo: str | None = None
    """Where the publisher may offer the same model ready-made."""
    download_size: str = "size unknown until the hub is asked"
    chat_template: Path | None = None
    """Replaces the one in the model's file."""

    def __str__(self) -> str:
        return f"{self.repo}/{self.file}" if self.file else self.repo

    @property
    def folder(self) -> Path:
        """It appears in one rename, so whatever it holds is whole."""
        return cache_folder() / "models" / str(self).replace("/", "--")

    def cached(self) -> Path | None:
        # Of a model in several parts, llama.cpp takes the first.
        return min(self.folder.glob("*.gguf"), default=None)


def cache_folder() -> Path:
    if chosen := os.environ.get("REDRAFT_CACHE"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("redraft", appauthor=False)


def parse(name: str) -> Path | HubModel:
    provider, _, rest = ("local:1.7B" if name.lower() == "local" else name).partition(":")
    if provider.lower() == "local":
        if model := _smollm2(rest) or _on_the_hub(rest):
            return model
        if rest.lower().endswith(".gguf"):
            return _gguf_file(rest)
    raise ValueError(f"{name!r} is not a local model. {_FORMS}")


def _smollm2(text: str) -> HubModel | None:
    match = _SMOLLM2.fullmatch(text)
    # A full repo name without "-Instruct" is the base model, which is another repo.
    if not match or ("/" in text and not text.lower().endswith("-instruct")):
        return None
    size = match[1].upper()
    repo = f"HuggingFaceTB/SmolLM2-{size}-Instruct"
    return HubModel(
        repo,
        gguf_repo=f"{repo}-GGUF",
        download_size=_DOWNLOAD_SIZES[size],
        chat_template=Path(__file__).with_name("smollm2.jinja"),
    )


def _on_the_hub(text: str) -> HubModel | None:
    match = _HUB_NAME.fullmatch(text)
    if not match or "--" in match["repo"] or ".." in match["repo"]:
        return None
    # models/small/x.gguf could be either; a folder of that name settles it.
    if text.lower().endswith(".gguf") and (not match["file"] or Path(text).parent.is_dir()):
        return None
    return HubModel(match["repo"], match["file"])


def _gguf_file(text: str) -> Path:
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise ValueError(f"Cannot read {text}: {error.strerror}. Check the path.") from None
    if magic != b"GGUF":
        raise ValueError(f"{text} is not a GGUF file. If its download failed, fetch it again.")
    return path.absolute()
