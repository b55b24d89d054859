"""redraft's own time for one attempt on a large project, against one `cp -r` of its files. Exits 1 if it is more.

python benchmarks/attempt_cost.py [FILES] [ROUNDS]
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from redraft import Loop, Project, checks


def lay_out(folder, files):
    for number in range(files):
        for file in (f"src/part{number // 50}/file{number}.js", f"node_modules/package{number // 10}/file{number}.js"):
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(f"exports.value = {number};\n" + "// A line of an ordinary file.\n" * 60)
    (folder / "package.json").write_text("{}")


def measure(folder, rounds):
    """The worker runs `cp -r`, so that the two take turns. The time between its calls is ours."""
    asked, answered, copies = [], [], []

    def worker(prompt):
        asked.append(time.perf_counter())
        subprocess.run(["cp", "-r", folder / "project/src", folder / "copy"], check=True)
        copies.append(time.perf_counter() - asked[-1])
        shutil.rmtree(folder / "copy")
        answered.append(time.perf_counter())
        return f"src/part0/file0.js\n```\nexports.value = -{len(asked)};\n```"

    check = checks.command("sh -c 'echo src/part0/file0.js; cat src/part0/file0.js; exit 1'")
    loop = Loop(worker, [check], max_attempts=rounds + 2, patience=rounds + 2, strategy="revise")
    result = loop.run("", project=Project(folder / "project"))
    assert all(attempt.verdicts[0].check == "command" for attempt in result.attempts), result.message
    return [after - before for before, after in zip(answered, asked[1:], strict=False)], copies


def main(files=10_000, rounds=9):
    with tempfile.TemporaryDirectory() as name:
        lay_out(Path(name, "project"), files)
        ours, copy = map(statistics.median, measure(Path(name), rounds))
    print(f"One attempt against `cp -r` of {files:,} files: {ours / copy:.2f} (target 1)")
    print(f"  {ours * 1000:.0f} ms against {copy * 1000:.0f} ms, the medians of {rounds} rounds")
    return ours <= copy


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
