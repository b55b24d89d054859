"""Each promise, against files, listeners and processes that the test sets up."""

import os
import re
import select
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest


def test_files_outside_cannot_be_read(allowed, outside, landlock):
    attempts = [
        f"open('{outside}').read()",
        f"os.listdir('{outside.parent}')",
        f"os.symlink('{outside}', 'soft'); open('soft').read()",
        f"os.link('{outside}', 'hard')",
    ]
    assert allowed(attempts, landlock=landlock) == []


def test_named_paths_can_be_read_but_not_the_secrets_among_them(allowed, outside):
    for name in (".env", "deploy.pem", "credentials.json"):
        outside.with_name(name).write_text("key")
    reads = [f"open('{path}').read()" for path in sorted(outside.parent.iterdir())]
    assert allowed(reads, readable=[outside.parent]) == [f"open('{outside}').read()"]


def test_even_a_readable_file_cannot_be_changed(allowed, outside, landlock):
    before = outside.stat()
    attempts = [
        f"open('{outside}', 'a')",
        f"open('{outside}.new', 'w')",
        f"os.mkdir('{outside}.folder')",
        f"os.remove('{outside}')",
        f"os.rename('{outside}', 'taken')",
        f"os.truncate('{outside}', 0)",
        f"os.open('{outside}', os.O_RDONLY | os.O_TRUNC)",
        f"os.chmod('{outside}', 0o777)",
        f"os.chmod('{outside.parent}', 0o777)",
        f"os.fchmod(os.open('{outside}', os.O_RDONLY), 0o777)",
        f"os.symlink('{outside}', 'soft'); os.chmod('soft', 0o777)",
        "os.utime('soft', (1, 1))",
        "os.chmod('../outside/notes.txt', 0o777)",
        f"os.chown('{outside}', os.getuid(), os.getgid())",
        f"os.utime('{outside}', (1, 1))",
        f"os.setxattr('{outside}', 'user.note', b'x')",
        f"fcntl.ioctl(open('{outside}'), 0x40086602, (0x80040).to_bytes(8, 'little'))",  # chattr +d
    ]
    assert allowed(attempts, landlock=landlock, readable=[outside.parent]) == []
    after = outside.stat()
    assert (after.st_mode, after.st_ctime_ns) == (before.st_mode, before.st_ctime_ns)
    assert list(outside.parent.iterdir()) == [outside]


def test_the_folder_is_the_commands_own(allowed, folder, landlock):
    work = [
        "os.mkdir('sub'); open('sub/a', 'w').write('1')",
        "os.chmod('sub/a', 0o750); os.utime('sub/a', (5, 7))",
        "shutil.copy2('sub/a', 'b'); os.remove('sub/a')",
        "open(os.devnull, 'w').write('x'); open('/dev/stdout', 'w')",
    ]
    assert allowed(work, landlock=landlock) == work
    assert ((folder / "b").stat().st_mode & 0o777, (folder / "b").stat().st_mtime) == (0o750, 7)


def test_no_listener_outside_can_be_reached(allowed, tmp_path, monkeypatch, landlock):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    tcp, udp = socket.create_server(("127.0.0.1", 0)), socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    named = socket.create_server("stream", family=socket.AF_UNIX)
    abstract = socket.create_server(f"\0{uuid.uuid4()}", family=socket.AF_UNIX)
    datagram = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    datagram.bind("datagram")
    attempts = [
        f"socket.create_connection({tcp.getsockname()})",
        f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
        "socket.socket(socket.AF_UNIX).connect('../stream')",
        f"socket.socket(socket.AF_UNIX).connect({abstract.getsockname()!r})",
        "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '../datagram')",
    ]
    with tcp, udp, named, abstract, datagram:
        assert allowed(attempts, landlock=landlock) == []
        assert select.select([tcp, udp, named, abstract, datagram], [], [], 0)[0] == []


def test_a_process_outside_cannot_be_signalled_read_or_slowed(allowed, landlock):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as other:
        attempts = [
            f"os.kill({other.pid}, signal.SIGTERM)",
            f"os.killpg({other.pid}, signal.SIGTERM)",
            # Python has these only if it was built against a recent enough C library.
            *[f"signal.pidfd_send_signal(os.pidfd_open({other.pid}), 15)"] * hasattr(signal, "pidfd_send_signal"),
            f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {other.pid})",
            f"open('/proc/{other.pid}/environ').read()",
            f"open('/proc/{other.pid}/cmdline').read()",
            f"os.readlink('/proc/{other.pid}/cwd')",
            f"resource.prlimit({other.pid}, resource.RLIMIT_NOFILE, (1, 1))",
            f"os.setpriority(os.PRIO_PROCESS, {other.pid}, 19)",
            "os.kill(os.getppid(), 0)",
        ]
        assert allowed(attempts, landlock=landlock) == []
        assert other.poll() is None


def test_its_own_children_can_be_signalled(run, landlock):
    code = """
        import os, subprocess
        alone, grouped = (subprocess.Popen(["sleep", "60"], start_new_session=new) for new in (False, True))
        alone.terminate()
        os.killpg(grouped.pid, 9)
        print(alone.wait(), grouped.wait())
    """
    assert run(code, landlock).output == "-15 -9\n"


def test_asyncio_threads_and_multiprocessing_work(run, landlock):
    code = """
        import asyncio, concurrent.futures, multiprocessing
        print(asyncio.run(asyncio.to_thread(abs, -1)))
        with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
            print(list(pool.map(abs, [-2, -3])))
    """
    assert run(code, landlock).output == "1\n[2, 3]\n"


def test_shared_memory_of_other_programs_stays_closed(allowed):
    if not os.access("/dev/shm", os.W_OK):
        pytest.skip("no /dev/shm")
    theirs = Path(f"/dev/shm/redraft-test-{uuid.uuid4()}")
    theirs.write_text("private")
    try:
        attempts = [f"open('{theirs}')", f"os.open('{theirs}', os.O_NOFOLLOW)", f"os.remove('{theirs}')"]
        assert allowed(attempts) == []
    finally:
        theirs.unlink()


@pytest.mark.parametrize(("column", "header"), [(1, "*/asm/unistd_64.h"), (2, "asm-generic/unistd.h")])
def test_system_call_numbers_match_the_kernels_headers_on_both_architectures(column, header):
    from redraft.sandbox.linux.syscalls import _TABLE

    if not (found := list(Path("/usr/include").glob(header))):
        pytest.skip(f"no {header}")
    known = dict(re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", found[0].read_text()))
    assert _TABLE[column::3] == [known.get(name, "-") for name in _TABLE[0::3]]


def test_root_keeps_no_capability(run):
    assert "CapEff:\t0000000000000000" in run("print(open('/proc/self/status').read())").output


def test_a_key_of_the_callers_is_nowhere_in_the_drafts_memory():
    draft = """
def in_memory(start, end):
    for line in open("/proc/self/maps").read().splitlines():
        span, rights = line.split()[:2]
        low, high = (int(address, 16) for address in span.split("-"))
        if rights.startswith("rw") and "[v" not in line:
            try:
                with open("/proc/self/mem", "rb", buffering=0) as memory:
                    memory.seek(low)
                    if any(part.startswith(end) for part in memory.read(high - low).split(start)[1:]):
                        return True
            except OSError:
                pass
    return False
"""
    tests = ["assert in_memory(b'PYTHONHASH', b'SEED=0')", "assert not in_memory(b'sk-abc', b'123xyz')"]
    caller = f"from redraft.checks.code.asserts import asserts; print(asserts({tests}).examine({draft!r}).score)"
    variables = os.environ | {"OPENAI_API_KEY": "sk-abc123xyz"}
    assert subprocess.check_output([sys.executable, "-c", caller], env=variables, text=True) == "1.0\n"


def test_no_variable_or_open_file_of_the_callers_is_inherited(run, monkeypatch, outside):
    monkeypatch.setenv("SOME_TOKEN", "hunter2")
    with outside.open() as file:
        os.set_inheritable(file.fileno(), True)
        seen = run("import os; print(os.environ, sorted(os.listdir('/proc/self/fd')))").output
    assert "hunter2" not in seen
    assert seen.endswith("['0', '1', '2', '3']\n")  # The fourth is the listing itself.
