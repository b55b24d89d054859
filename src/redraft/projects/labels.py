"""Reads which file a model means from the line before a block."""

import re

from redraft.projects.view import View

_DECORATED = re.compile(
    r"(?:[#>*\s-]|//|\d+[.)] )*(?:(?:new |updated |create )?(?:file ?name|file|path)\W{0,2}:?\**\s)?"
    r"[\s*`'\"]*(?P<path>.*?)[*`'\":]*(?: \([\w ]+\))?[\s*:]*",
    re.IGNORECASE,
)
_LIKE_A_PATH = re.compile(r"[^\s()<>{};=,]*(?:/[\w.-]+|\.[A-Za-z]\w*)")
_INVENTED_FOLDER = re.compile(r"^/?path/to/(?:your/)?(?:project/)?")
_LONGEST_LINE = 400


def path_on(line: str, view: View, *, creates: bool = False) -> str | None:
    """The path, if the line holds nothing else. With `creates`, any one word is a path."""
    found = _DECORATED.fullmatch(line[:_LONGEST_LINE].strip())
    path = found["path"].replace("\\", "/") if found else ""
    path = _INVENTED_FOLDER.sub("", path.removeprefix(f"{view.project.root.as_posix()}/").removeprefix("./"))
    if path in view.project.visible or path in view.changed:
        return path
    if not (_LIKE_A_PATH.fullmatch(path) or (creates and re.fullmatch(r"\S+", path))):
        return None
    # A model often leaves out the folders, but a search that is empty asks for a new file.
    longer = [] if creates else [each for each in files_meant(path, view) if each.endswith(f"/{path}")]
    return longer[0] if len(longer) == 1 else path


def files_meant(sentence: str, view: View) -> list[str]:
    """The editable files that it mentions."""
    return [path for path in view.project.index.named_in(sentence) if not view.project.why_not_editable(path)]
