"""Confines this process's use of files. See the kernel's userspace-api/landlock."""

import os
import stat
import struct
from collections.abc import Iterable

from .libc import syscall

# The versions that brought what seccomp must otherwise make up for.
GOVERNS_TRUNCATE = 3
GOVERNS_SIGNALS = 6
GOVERNS_UNIX_SOCKETS = 9

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICE = 1 << 6 | 1 << 11
_TRUNCATE = 1 << 14
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_RIGHTS_SINCE = {1: (1 << 13) - 1, 2: 1 << 13, GOVERNS_TRUNCATE: _TRUNCATE, GOVERNS_UNIX_SOCKETS: 1 << 16}
_SCOPE_SOCKETS_AND_SIGNALS = 3


def version() -> int:
    try:
        return syscall("landlock_create_ruleset", 0, 0, 1)
    except OSError:
        raise OSError("the kernel offers no Landlock (Linux 5.13 or later, with it enabled)") from None


def restrict(abi: int, folder: str, read: Iterable[str], list_only: Iterable[str]) -> None:
    governed = sum(rights for since, rights in _RIGHTS_SINCE.items() if abi >= since)
    scopes = _SCOPE_SOCKETS_AND_SIGNALS if abi >= GOVERNS_SIGNALS else 0
    ruleset = syscall("landlock_create_ruleset", struct.pack("QQQ", governed, 0, scopes), 24)
    _allow(ruleset, folder, governed & ~_MAKE_DEVICE)
    _allow(ruleset, os.devnull, _READ_FILE | _WRITE_FILE)
    for path in (*read, "/proc/self"):
        _allow(ruleset, path, _EXECUTE | _READ_FILE | _READ_DIR)
    for path in list_only:
        _allow(ruleset, path, _READ_DIR)
    syscall("landlock_restrict_self", ruleset)
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        target = os.open(path, os.O_PATH)
    except OSError:
        return
    if not stat.S_ISDIR(os.fstat(target).st_mode):
        rights &= _FOR_FILES
    if rights:
        syscall("landlock_add_rule", ruleset, 1, struct.pack("=Qi", rights, target))
    os.close(target)
