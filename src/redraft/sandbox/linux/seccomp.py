"""Refuses the system calls that reach past Landlock. A process with no capabilities can use few others."""

import ctypes
import errno
import functools
import os
import struct

from . import landlock
from .libc import syscall, words
from .syscalls import NUMBERS, X86

Code = list[bytes]

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ARCHITECTURE = 0xC000003E if X86 else 0xC00000B7
_FIRST_RECENT_CALL = 424
_AF_UNIX, _SOCK_STREAM, _SOCK_SEQPACKET = 1, 1, 5
_CLONE_NAMESPACES_OR_UNTRACED = 0x7E820000
_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE = 8, 15, 1024
_TERMINAL_IOCTLS, _TIOCSTI = 0x5400, 0x5412
_PR_SET_SECCOMP = 22

SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"


def _step(operation: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, if_true, if_false, value)


def _fail(number: int) -> Code:
    return [_step(_RETURN, 0x50000 | number)]


_ALLOW = [_step(_RETURN, 0x7FFF0000)]
_ASK_WARDEN = [_step(_RETURN, 0x7FF00000)]
_REFUSE = _fail(errno.EPERM)


def _when(argument: int, equals: int, then: Code, mask: int = 0xFFFFFFFF) -> Code:
    load = [_step(_LOAD, 16 + 8 * argument), _step(_AND, mask)]
    return [*load, _step(_IF_EQUAL, equals, 0, len(then)), *then]


def _opening(flags: int, abi: int) -> Code:
    # The C library opens semaphores and shared memory with one of these flags.
    rule = _when(flags, 0, _ALLOW, mask=os.O_EXCL | os.O_NOFOLLOW) + _ASK_WARDEN
    if abi < landlock.GOVERNS_TRUNCATE:
        for not_writing in (os.O_RDONLY, 3):
            rule = _when(flags, os.O_TRUNC | not_writing, _REFUSE, mask=os.O_TRUNC | 3) + rule
    return rule


def _rules(abi: int) -> dict[str, Code]:
    connected_for_good = _when(1, _SOCK_STREAM, _ALLOW, 0xF) + _when(1, _SOCK_SEQPACKET, _ALLOW, 0xF)
    unix_sockets = _when(0, _AF_UNIX, _ALLOW) if abi >= landlock.GOVERNS_UNIX_SOCKETS else []
    signals_by_file = _when(1, _F_SETOWN, _REFUSE) + _when(1, _F_SETOWN_EX, _REFUSE)
    terminal_only = _when(1, _TIOCSTI, _REFUSE) + _when(1, _TERMINAL_IOCTLS, _ALLOW, mask=0xFF00)
    return {
        "open": _opening(1, abi),
        "openat": _opening(2, abi),
        "truncate": _ALLOW if abi >= landlock.GOVERNS_TRUNCATE else _REFUSE,
        "chmod fchmod fchmodat utimensat link linkat unlink unlinkat": _ASK_WARDEN,
        "chown fchown lchown fchownat utime utimes futimesat inotify_add_watch fanotify_init": _REFUSE,
        "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr": _fail(errno.ENOTSUP),
        "getxattr lgetxattr fallocate": _fail(errno.ENOTSUP),
        "ioctl": terminal_only + _fail(errno.ENOTTY),
        "fcntl": signals_by_file + _when(1, _F_SETLEASE, _REFUSE) + _ALLOW,
        "socket": unix_sockets + _REFUSE,
        "socketpair": unix_sockets + _when(0, _AF_UNIX, connected_for_good + _REFUSE) + _REFUSE,
        SIGNALS: _ALLOW if abi >= landlock.GOVERNS_SIGNALS else _ASK_WARDEN,
        "clone": _when(0, 0, _ALLOW, mask=_CLONE_NAMESPACES_OR_UNTRACED) + _REFUSE,
        "prlimit64 sched_setparam sched_setscheduler sched_setaffinity": _when(0, 0, _ALLOW) + _REFUSE,
        "setpriority": _when(0, os.PRIO_PROCESS, _when(1, 0, _ALLOW) + _REFUSE) + _REFUSE,
        "sched_setattr ioprio_set migrate_pages move_pages": _REFUSE,
        "unshare setns ptrace process_vm_readv process_vm_writev": _REFUSE,
        "shmget shmat shmctl semget semop semctl semtimedop msgget msgsnd msgrcv msgctl": _REFUSE,
        "mq_open mq_unlink add_key request_key keyctl bpf perf_event_open userfaultfd syslog": _REFUSE,
        # A filter of the command's own could take over the calls that the warden must see.
        "seccomp memfd_create": _fail(errno.ENOSYS),
        "close_range faccessat2 epoll_pwait2": _ALLOW,
    }


@functools.cache
def program(abi: int) -> bytes:
    code = [_step(_LOAD, 4), _step(_IF_EQUAL, _ARCHITECTURE, 1, 0), *_fail(errno.ENOSYS), _step(_LOAD, 0)]
    for names, rule in _rules(abi).items():
        numbers = [NUMBERS[name] for name in names.split() if name in NUMBERS]
        for left, number in zip(reversed(range(len(numbers))), numbers, strict=True):
            code.append(_step(_IF_EQUAL, number, left, 0 if left else len(rule)))
        code += rule if numbers else []
    # Recent and future calls (io_uring, clone3, the x32 range) look absent, so programs use older ones.
    return b"".join([*code, _step(_IF_AT_LEAST, _FIRST_RECENT_CALL, 0, 1), *_fail(errno.ENOSYS), *_ALLOW])


def restrict(abi: int) -> None:
    code = ctypes.create_string_buffer(program(abi))
    syscall("prctl", _PR_SET_SECCOMP, 2, words(2, len(code) // 8, ctypes.addressof(code)))
