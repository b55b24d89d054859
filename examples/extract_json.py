"""Extract JSON from each row of a table with a column named body, for at most 50 cents in all.

python examples/extract_json.py tickets.csv
"""

import os
import sys

from pydantic import BaseModel

from redraft import Budget, Loop, checks, run_batch


class Ticket(BaseModel):
    product: str
    urgent: bool


loop = Loop(os.environ.get("REDRAFT_MODEL", "local"), [checks.schema(Ticket)], budget=Budget(usd=0.50))
for result in run_batch(loop, sys.argv[1], task="Extract the details of this ticket: {body}", out="tickets.jsonl"):
    print(result.status, result.value)
