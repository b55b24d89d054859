"""What one check costs, as a share of starting Python or pytest cold. Exits 1 if a target is missed.

python benchmarks/check_cost.py [ROUNDS]
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from redraft.checks.code.asserts import asserts
from redraft.checks.code.pytest.check import pytest

DRAFT = "def add(a, b):\n    return a + b\n"
ASSERTS = ["assert add(1, 2) == 3", "assert add(-1, 1) == 0", "assert add('a', 'b') == 'ab'"]
TESTS = "from solution import add\n" + "".join(f"def test_{n}(): {line}\n" for n, line in enumerate(ASSERTS))


async def time_check(check):
    start = time.perf_counter()
    verdict = await check.verdict(DRAFT, None)
    assert verdict.passed, verdict
    return time.perf_counter() - start


def time_python(arguments, folder):
    # Cached bytecode is allowed, or the cold run would be slower than a user's.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, env=variables, check=True, capture_output=True)
    return time.perf_counter() - start


async def compare(check, arguments, target, folder, rounds):
    first = await time_check(check)
    # In turns, so that a change in the machine's load falls on both sides.
    pairs = [(await time_check(check), time_python(arguments, folder)) for _ in range(rounds)]
    ours, cold = (statistics.median(side) for side in zip(*pairs, strict=True))
    print(f"{check.name} against `python {' '.join(arguments)}`: {ours / cold:.2f} (target {target})")
    print(f"  {ours * 1000:.1f} ms against {cold * 1000:.1f} ms; the first check took {first * 1000:.0f} ms")
    return ours / cold <= target


async def main(rounds):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "solution.py").write_text(DRAFT)
        (folder / "test_add.py").write_text(TESTS)
        met = [
            await compare(asserts(ASSERTS), ["-c", "pass"], 1.0, folder, rounds * 5),
            await compare(pytest(folder / "test_add.py"), ["-m", "pytest", "-q"], 0.5, folder, rounds),
            await compare(
                pytest(folder / "test_add.py"),
                ["-m", "pytest", "-q", "--disable-plugin-autoload"],
                0.5,
                folder,
                rounds,
            ),
        ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 20)))
