import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pytest

from redraft import Loop, run_batch
from tests.batch.cluster_scenario import IN_FLIGHT, KILL_AT, ROWS

if not find_spec("ray"):
    pytest.skip("Ray is not installed; it has no build for Python 3.15.", allow_module_level=True)

# A Ray node calls outside as it starts, so it gets a network with no outside. Nothing outlives the namespace.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.mark.timeout(600)
def test_batch_that_loses_a_node_has_every_row_once_and_repeats_no_finished_call(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("A test cluster starts only in a network namespace, which this system does not allow.")
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    with tempfile.TemporaryDirectory() as short_path:  # Ray's socket paths have little room.
        environment = os.environ | {
            "HOME": str(tmp_path),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])),
            "RAY_TMPDIR": short_path,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_worker_niceness": "0",  # Or a busy machine starves the workers.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        command = [*ISOLATED, sys.executable, "-m", "tests.batch.cluster_scenario"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=540)
    assert done.returncode == 0, done.stderr[-4000:]
    for outcome in json.loads((tmp_path / "outcomes.json").read_text()):
        assert [(row["output"], row["status"]) for row in outcome["rows"]] == [
            (f"n = {n}", "passed") for n in range(ROWS)
        ]
        assert outcome["exit"] == 0
        repeated = {n for n, count in Counter(outcome["calls"]).items() if count > 1}
        assert set() < repeated < set(range(KILL_AT, KILL_AT + IN_FLIGHT))
        assert len(outcome["checked_on"]) == 2
        assert "None" not in outcome["checked_on"]


def test_address_that_is_no_cluster_is_refused_and_none_is_started(monkeypatch):
    monkeypatch.setattr("ray.init", lambda **_: pytest.fail("Ray was started"))
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        for address in ("local", "", f"127.0.0.1:{reserved.getsockname()[1]}"):
            with pytest.raises(ValueError, match="Cannot join"):
                run_batch(Loop(str), [{"n": 1}], task="{n}", ray=address)
