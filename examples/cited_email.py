"""Write an email that cites a folder of sources, and send it only once you say yes.

    SMTP_SERVER=localhost:1025 python examples/cited_email.py FOLDER TO TASK

With no terminal it waits: `redraft approve ID`, and then the same command with RUN_ID=ID, sends it.
"""

import os
import smtplib
import sys
from email.message import EmailMessage

from redraft import Action, Loop, Pipeline, checks


def send_email(body, to, subject="A short briefing", sender="briefings@example.com"):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = sender, to, subject
    message.set_content(body)
    with smtplib.SMTP(os.environ.get("SMTP_SERVER", "localhost:1025"), timeout=30) as server:
        server.send_message(message)


folder, to, task = sys.argv[1:]
loop = Loop(os.environ.get("REDRAFT_MODEL", "local"), [checks.citations(folder), checks.words(max=150)])
pipeline = Pipeline(loop, [Action(send_email, risky=True)], approver="terminal")
outcome = pipeline.run(task, arguments={"to": to}, run_id=os.environ.get("RUN_ID"))
print(f"Run {outcome.run_id}: {outcome.status}. {outcome.message}\n{outcome.pending or ''}")
