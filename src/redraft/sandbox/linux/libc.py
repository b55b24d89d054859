"""The few system calls that Python does not wrap."""

import ctypes
import os

MACHINE = os.uname().machine
X86 = MACHINE == "x86_64"

_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long
_NUMBERS = {
    "capset": 126 if X86 else 91,
    "landlock_add_rule": 445,
    "landlock_create_ruleset": 444,
    "landlock_restrict_self": 446,
    "prctl": 157 if X86 else 167,
    "ptrace": 101 if X86 else 117,
    "utimensat": 280 if X86 else 88,
}

Argument = int | bytes | ctypes.Array[ctypes.c_uint64]


def syscall(name: str, *arguments: Argument) -> int:
    padded = (_NUMBERS[name], *arguments, *[0] * (5 - len(arguments)))
    result: int = _libc.syscall(*[ctypes.c_long(item) if isinstance(item, int) else item for item in padded])
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name} failed: {os.strerror(number)}")
    return result


def words(count: int, *values: int) -> ctypes.Array[ctypes.c_uint64]:
    return (ctypes.c_uint64 * count)(*values)
