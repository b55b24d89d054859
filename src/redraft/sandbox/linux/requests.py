"""Answers the system calls that seccomp refers to the warden, because they depend on a path or a process."""

# pathlib would make the server larger, and each fork slower.
# ruff: noqa: PTH101, PTH112, PTH115, PTH118, PTH123

import contextlib
import ctypes
import errno
import os
from collections.abc import Callable

from .libc import syscall, words
from .seccomp import SIGNALS
from .syscalls import NAMES, X86

_GET_REGISTERS, _SET_REGISTERS, _GET_SYSCALL = 0x4204, 0x4205, 0x420E
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_PATH_ARGUMENTS = {
    "open": [0],
    "openat": [1],
    "link": [0, 1],
    "linkat": [1, 3],
    "unlink": [0],
    "unlinkat": [1],
}


def answer(task: int, folder: str, may_signal: Callable[[int], bool]) -> None:
    info = words(11)
    syscall("ptrace", _GET_SYSCALL, task, ctypes.sizeof(info), info)
    name, arguments = NAMES.get(info[3], ""), info[4:10]
    if name in _PATH_ARGUMENTS:
        with contextlib.suppress(OSError, OverflowError):
            for position in _PATH_ARGUMENTS[name]:
                _redirect_shared_memory(task, arguments[position])
    elif name in SIGNALS.split():
        if not may_signal(_signed(arguments[0])):
            _skip(task, errno.EPERM)
    else:
        try:
            _change_metadata(task, folder, name, arguments)
        except (OSError, OverflowError) as error:
            _skip(task, getattr(error, "errno", None) or errno.EFAULT)
        else:
            _skip(task, 0)


def _redirect_shared_memory(task: int, address: int) -> None:
    """`multiprocessing` needs /dev/shm, which others share. Its files go to the working folder instead."""
    if _read(task, address, 9) == b"/dev/shm/":
        with open(f"/proc/{task}/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), b".dev.shm.", address)


def _change_metadata(task: int, folder: str, name: str, arguments: list[int]) -> None:
    """The warden makes the change itself, on the very file that it checked, so nothing can be swapped."""
    if name == "chmod":
        arguments = [_AT_FDCWD, *arguments]
    elif name == "fchmod":
        arguments = [arguments[0], 0, arguments[1]]
    follow = name != "utimensat" or not arguments[3] & _AT_SYMLINK_NOFOLLOW
    path = _path(task, _signed(arguments[0]), arguments[1])
    target = os.open(path, os.O_PATH | (0 if follow else os.O_NOFOLLOW))
    try:
        opened = f"/proc/self/fd/{target}"
        if not os.readlink(opened).startswith(folder + "/"):
            raise OSError(errno.EPERM, "outside the folder")
        if name == "utimensat":
            times = _read(task, arguments[2], 32).ljust(32, b"\0") if arguments[2] else 0
            syscall("utimensat", _AT_FDCWD, opened.encode(), times)
        else:
            # Folders stay open to their owner, or what they hold could be neither measured nor removed.
            os.chmod(opened, arguments[2] & 0o777 | (0o500 if os.path.isdir(opened) else 0))
    finally:
        os.close(target)


def _path(task: int, start: int, address: int) -> str:
    base = f"/proc/{task}/cwd" if start == _AT_FDCWD else f"/proc/{task}/fd/{start}"
    if not address:
        return base
    path = os.fsdecode(_read(task, address, 4096).partition(b"\0")[0])
    return os.path.join(base, path.replace("/proc/self/", f"/proc/{task}/", 1))


def _read(task: int, address: int, size: int) -> bytes:
    with open(f"/proc/{task}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


def _skip(task: int, error: int) -> None:
    """The call does not run, and returns this error, or success for 0."""
    registers = words(27 if X86 else 34)
    _exchange(_GET_REGISTERS, task, 1, registers, ctypes.sizeof(registers))
    if X86:
        registers[10], registers[15] = -error, -1  # rax, orig_rax
    else:
        registers[0] = -error
        _exchange(_SET_REGISTERS, task, 0x404, words(1, -1), 4)  # NT_ARM_SYSTEM_CALL
    _exchange(_SET_REGISTERS, task, 1, registers, ctypes.sizeof(registers))


def _exchange(request: int, task: int, kind: int, values: ctypes.Array[ctypes.c_uint64], size: int) -> None:
    syscall("ptrace", request, task, kind, words(2, ctypes.addressof(values), size))


def _signed(argument: int) -> int:
    return ctypes.c_int(argument).value
