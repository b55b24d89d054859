"""Write a module that passes your tests.

python examples/pass_my_tests.py test_slug.py slug.py "Write slugify(text)"
"""

import os
import sys
from pathlib import Path

from redraft import Loop, checks

tests, module, task = sys.argv[1:]
loop = Loop(os.environ.get("REDRAFT_MODEL", "local"), [checks.pytest(tests, module=Path(module).stem)])
result = loop.run(task)
if not result.passed:
    sys.exit("\n".join([result.message, *result.problems]))
Path(module).write_text(result.output + "\n", encoding="utf-8")
print(f"Wrote {module}. {result.message}")
