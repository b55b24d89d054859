"""Decides which files outside its folder a confined command may read."""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from redraft.sandbox.environment import Environment, folders_of, is_package_folder

_SECRET = re.compile(
    r"\..*|.*\.(env|pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)|id_(rsa|dsa|ecdsa|ed25519).*"
    r"|(.*[-_.])?(secrets?|credentials?|api[-_]?keys?|service[-_]?account)([-_.].*)?|redraft\.toml",
    re.IGNORECASE,
)
_SOURCE_SUFFIXES = (".py", ".pyi", ".pyc", ".h")
_INSTALLED = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "pyvenv.cfg")
# Not all of /usr or /etc: containers keep applications in /usr/src, and /etc holds keys.
_SYSTEM = """
    nix/store dev/zero dev/random dev/urandom proc/cpuinfo proc/meminfo proc/stat sys/devices/system/cpu
    etc/ld.so.* etc/ld-musl-* etc/localtime etc/timezone etc/passwd etc/group etc/nsswitch.conf etc/os-release
    etc/mime.types etc/fonts etc/java* etc/python3* etc/ssl/certs etc/ssl/openssl.cnf usr/*-linux-*
"""


@dataclass
class Grants:
    read: list[str] = field(default_factory=list)
    list_only: list[str] = field(default_factory=list)

    def add(self, path: Path) -> None:
        """A file, or a folder less its secrets."""
        self.list_only.append(str(path))
        self.read.extend(map(str, _without_secrets(path)))


def looks_secret(name: str) -> bool:
    """Hidden files, and the usual names of key files. Source code is needed, whatever it is called."""
    return bool(_SECRET.fullmatch(name)) and not name.endswith(_SOURCE_SUFFIXES)


def grants(program: str, readable: Iterable[Path], environment: Environment) -> Grants:
    always = _system_and_python(environment.python)
    granted = Grants([*always.read, *map(str, environment.installed)], list(always.list_only))
    for each in {program, *environment.programs} - {environment.python}:
        granted.read.extend(map(str, _program_files(Path(each))))
    for path in readable:
        real = path.resolve()
        if not any(real.is_relative_to(each) for each in (*always.read, *map(str, environment.installed))):
            granted.add(path)
    return granted


@functools.cache
def _system_and_python(python: str) -> Grants:
    folders = folders_of(python)
    paths = [
        Path(python),
        *(path for pattern in _SYSTEM.split() for path in Path("/").glob(pattern)),
        *(path for prefix in {"/", "/usr", "/usr/local", *folders.prefixes} for path in _installation(Path(prefix))),
        *map(Path, filter(is_package_folder, folders.import_path)),
    ]
    granted = Grants(sorted({str(path.resolve()) for path in paths if path.exists()}))
    readable = (Path(entry).resolve() for entry in folders.import_path if os.access(entry, os.R_OK))
    editable = [path for path in readable if path.is_dir() and not any(map(path.is_relative_to, granted.read))]
    for folder in editable:
        granted.list_only.append(str(folder))
        for entry in folder.iterdir():
            if entry.suffix == ".py" or os.path.isfile(entry / "__init__.py"):  # noqa: PTH113 - never raises
                granted.add(entry)
    for package in folders.editable_packages:
        granted.add(Path(package))
    return granted


def _program_files(program: Path) -> Iterator[Path]:
    """The program, the interpreter that its first line names, and what was installed with each."""
    with program.open("rb") as file:
        shebang = re.match(rb"#!\s*(\S+)", file.read(256))
    for named in (program, Path(os.fsdecode(shebang[1]))) if shebang else (program,):
        for path in {named, named.resolve()}:
            yield path
            yield from (parent for parent in path.parents if parent.name == "node_modules")
            if path.parent.name == "bin" and not Path.cwd().is_relative_to(path.parent.parent):
                yield from _installation(path.parent.parent)


def _installation(prefix: Path) -> list[Path]:
    parts = list(_INSTALLED)
    if prefix.name != ".local":  # There, `share` holds the user's own data.
        parts.append("share")
    if (prefix / "bin/go").exists() and (prefix / "VERSION").exists():
        parts += ["pkg", "src", "go.env", "VERSION"]
    if (prefix / "bin/java").exists() and (prefix / "release").exists():
        parts.append("conf")
    return [prefix / part for part in parts]


def _without_secrets(path: Path) -> list[Path]:
    """The fewest paths that cover everything under `path` but its secrets and its links."""
    try:
        entries = sorted(path.iterdir())
    except OSError:
        return [path]
    kept = [entry for entry in entries if not looks_secret(entry.name) and not entry.is_symlink()]
    covering = [covered for entry in kept for covered in _without_secrets(entry)]
    return [path] if covering == entries else covering
