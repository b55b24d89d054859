"""The few system calls that Python does not wrap."""

import ctypes
import os

from .syscalls import NUMBERS

_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long

Argument = int | bytes | ctypes.Array[ctypes.c_uint64]


def syscall(name: str, *arguments: Argument) -> int:
    padded = (NUMBERS[name], *arguments, *[0] * (5 - len(arguments)))
    result: int = _libc.syscall(*[ctypes.c_long(item) if isinstance(item, int) else item for item in padded])
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name} failed: {os.strerror(number)}")
    return result


def words(count: int, *values: int) -> ctypes.Array[ctypes.c_uint64]:
    return (ctypes.c_uint64 * count)(*values)
