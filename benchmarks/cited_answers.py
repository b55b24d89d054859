"""What a cited answer from a large folder costs, and whether the right passage is sent. Exits 1 if a target is missed.

python benchmarks/cited_answers.py [FOLDER]

FOLDER holds the sources of Python 3.11's documentation, which Debian's python3.11-doc installs. The questions in
cited_questions.tsv are model-labelled: each was written for a paragraph drawn at random. The search was tuned on
fifty others, and these were written afterwards.
"""

import csv
import json
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from redraft import Loop, checks, run_batch
from redraft.checks.citing import library

PARTS = ("faq", "howto", "tutorial", "reference", "using", "extending", "c-api")


def cited_answer(prompt):
    return "It is so " + re.search(r"<source>\n(\[.*\])", prompt)[1] + "."


def ask_all(folder):
    """The questions whose paragraph was not sent whole, the most characters for one answer, and the indexes built."""
    with Path(__file__).with_name("cited_questions.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    requests = []

    def worker(prompt):
        requests.append(prompt)
        return cited_answer(prompt)

    def judge(prompt):
        requests.append(prompt)
        return '{"problems": [], "pass": true}'

    with mock.patch.object(library, "Index", wraps=library.Index) as index:
        assert all(
            row.passed
            for row in run_batch(Loop(worker, [checks.citations(folder)], judge=judge), rows, task="{question}")
        )
    missed, most = [], 0
    for row in rows:
        sent = [request for request in requests if row["question"] in re.sub(r"(?s)<source>.*</source>", "", request)]
        assert len(sent) == 2, row
        text = (folder / f"{row['file']}.rst.txt").read_text(encoding="utf-8")
        answers = [each for each in text.split("\n\n") if row["paragraph holds"].strip() in " ".join(each.split())]
        assert answers, row
        if not any(all(line.strip() in sent[0] for line in answer.splitlines()) for answer in answers):
            missed.append(row["question"])
        most = max(most, sum(map(len, sent)))
    return missed, most, index.call_count


def index_cost(folder):
    """In a fresh process: the CPU seconds and the memory to read a folder and answer once."""
    Loop(lambda prompt: "Warm", [checks.contains("Warm")]).run("Load the libraries")
    checks.citations(Path(folder, "0/faq"))
    memory, start = peak_memory(), time.process_time()
    assert Loop(cited_answer, [checks.citations(folder)]).run("What is a generator?").passed
    print(json.dumps([time.process_time() - start, peak_memory() - memory]))


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main(docs="/usr/share/doc/python3.11/html/_sources"):
    with tempfile.TemporaryDirectory() as scratch:
        costs = []
        for copies in (1, 10):
            for copy in range(copies):
                for part in PARTS:
                    shutil.copytree(Path(docs, part), Path(scratch, str(copies), str(copy), part))
            command = [sys.executable, __file__, "--index", Path(scratch, str(copies))]
            costs.append(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))
        folder = Path(scratch, "1/0")
        size = sum(len(path.read_text(encoding="utf-8")) for path in folder.rglob("*.txt"))
        missed, most, indexes = ask_all(folder)
    seconds, memory = (large / small for small, large in zip(*costs, strict=True))
    print(f"Characters for an answer and its judge: at most {most:,} of {size:,}, or {most / size:.1%} (target 5%)")
    print(f"The answering paragraph was sent for {50 - len(missed)} of 50 (target 45)", *missed, sep="\n  missed: ")
    print(f"Ten times the folder: {seconds:.1f} times the CPU and {memory:.1f} times the memory (target 12)")
    print(f"  CPU seconds and KiB: {costs[0][0]:.2f} and {costs[0][1]:,}, then {costs[1][0]:.2f} and {costs[1][1]:,}")
    print(f"Indexes built for a batch of 50: {indexes} (target 1)")
    return most > 0.05 * size or len(missed) > 5 or max(seconds, memory) > 12 or indexes != 1


if __name__ == "__main__":
    sys.exit(index_cost(sys.argv[2]) if sys.argv[1:2] == ["--index"] else main(*sys.argv[1:]))
