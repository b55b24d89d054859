"""Find out whether reflection pays, on a table with the columns task, tests and hidden_tests.

python examples/is_it_worth_it.py tasks.jsonl
"""

import os
import sys

from redraft import Loop, checks, compare

loop = Loop(os.environ.get("REDRAFT_MODEL", "local"), [checks.asserts("{tests}")], max_attempts=3)
comparison = compare(loop, sys.argv[1], task="{task}", holdout=[checks.asserts("{hidden_tests}")])
print(comparison)
