"""The first request, and the CPU time and memory of a whole run, on projects of 2,000 and 20,000 files."""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from redraft import Loop, Project
from redraft.testing import ScriptedModel

SIZES = (2000, 20_000)
MOST_CHARACTERS = 30_000
MOST_GROWTH = 12
BUG = "def total(items):\n    return sum(price for price, count in items)\n"
REPLY = "pkg7/cart.py\n<<<<<<< SEARCH\nprice for\n=======\nprice * count for\n>>>>>>> REPLACE"


def lay_out(root, size):
    for number in range(size - 1):
        file = root / f"pkg{number // 50}" / f"module{number}.py"
        file.parent.mkdir(exist_ok=True)
        file.write_text("".join(f"def f{number}_{n}(x):\n    return x + {n}\n\n" for n in range(40)))
    (root / "pkg7" / "cart.py").write_text(BUG)


def counts_each_unit(patch):
    return "* count" in patch or "pkg7/cart.py:2: total([(2, 3)]) gave 2, not 6"


def first_request(root):
    model = ScriptedModel(REPLY)
    assert Loop(model, [counts_each_unit]).run("", project=Project(root)).passed
    return model.prompts[0]


def cpu_seconds(root):
    began = time.process_time()
    first_request(root)
    return time.process_time() - began


def measure(size):
    with tempfile.TemporaryDirectory() as folder:
        lay_out(root := Path(folder), size)
        seconds = min(cpu_seconds(root) for _ in range(3))
        tracemalloc.start()
        request = first_request(root)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    print(f"| {size:,} | {len(request):,} | {BUG in request} | {seconds:.2f} | {peak / 2**20:.1f} |")
    return BUG in request and len(request) <= MOST_CHARACTERS, seconds, peak


print("| Files | First request, characters | Holds the failing file | CPU, s | Peak heap, MiB |\n|---|---|---|---|---|")
(fits, *small), (still_fits, *large) = map(measure, SIZES)
growth = [after / before for before, after in zip(small, large, strict=True)]
print(f"\nTen times the files take {growth[0]:.1f} times the CPU and {growth[1]:.1f} times the memory.")
sys.exit(not (fits and still_fits and max(growth) <= MOST_GROWTH))
