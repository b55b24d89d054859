"""Asks math-verify, in a child process that is kept between calls.

A thread would not do: Python cannot interrupt 9**9**9**9, which also stops every other thread.
The child runs this file as a script, so it imports nothing from redraft.
"""

import atexit
import contextlib
import faulthandler
import json
import os
import re
import subprocess
import sys
import threading

SECONDS = 5.0
_MEMORY_BYTES = 2 * 2**30
_READY = "ready\n"

# By process id, since a fork must not share its parent's pipes or lock.
_children: dict[int, "subprocess.Popen[str]"] = {}
_locks: dict[int, threading.Lock] = {}


def equal(expected: str, given: str) -> bool:
    """Raises `TimeoutError` if the two cannot be compared within the limits."""
    with _locks.setdefault(os.getpid(), threading.Lock()):
        child = _child()
        assert child.stdin and child.stdout
        print(json.dumps([expected, given, SECONDS]), file=child.stdin, flush=True)
        if reply := child.stdout.readline():
            return bool(json.loads(reply))
        _stop()
        raise TimeoutError


def _child() -> "subprocess.Popen[str]":
    child = _children.get(os.getpid())
    if child and child.poll() is None:
        return child
    _stop()
    _children[os.getpid()] = child = subprocess.Popen(
        [sys.executable, "-P", __file__, json.dumps(list(map(str, sys.path)))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    assert child.stdout
    if child.stdout.readline() != _READY:
        _stop()
        raise RuntimeError("math-verify did not start. Run: pip install --force-reinstall math-verify")
    return child


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        with contextlib.suppress(OSError), child:
            child.kill()


def _as_latex(text: str) -> str:
    text = text.replace("**", "^").replace("×", r"\times ").replace("÷", "/").replace("π", r"\pi ")
    text = re.sub(r"(?<![\\a-z])sqrt ?\(([^()]*)\)|√\(([^()]*)\)|√(\w+)", r"\\sqrt{\1\2\3}", text)
    text = re.sub(r"(?<![\\a-z])(pi|sin|cos|tan|log|ln|exp)\b", r"\\\1 ", text)
    text = re.sub(r"(?:\^-?[\d.]+)+", lambda tower: tower[0].replace("^", "^{") + "}" * tower[0].count("^"), text)
    text = re.sub(r"^(\d+) (\d+)/(\d+)$", r"\1+\2/\3", text)
    return "$" + re.sub(r",? (?:or|and) ", ", ", text).replace("%", r"\%") + "$"


def _compare(expected: str, given: str) -> bool:
    import math_verify  # type: ignore[import-untyped]

    only_latex = [math_verify.LatexExtractionConfig()]
    wanted, offered = (
        math_verify.parse(_as_latex(text), only_latex, parsing_timeout=None) for text in (expected, given)
    )
    return bool(math_verify.verify(wanted, offered, timeout_seconds=None))


def _serve() -> None:
    sys.path[:] = json.loads(sys.argv[1])
    faulthandler.dump_traceback_later(120, exit=True)
    _compare("1/2", "0.5")  # Loads the parser, whose time no draft should pay for.
    faulthandler.cancel_dump_traceback_later()
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # A lower limit already holds.
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    print(_READY, end="", flush=True)
    for line in sys.stdin:
        expected, given, seconds = json.loads(line)
        # This watchdog needs no interpreter lock, works on Windows, and outlives a killed parent.
        faulthandler.dump_traceback_later(seconds, exit=True)
        same = _compare(expected, given)
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(same), flush=True)


if __name__ == "__main__":
    _serve()
