import json
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from textwrap import dedent

from redraft.models.local.convert import Llama


def send(endpoint, path, body=None, key=None):
    """Returns the open connection, with the reply unread."""
    connection = HTTPConnection(endpoint.url.removeprefix("http://"), timeout=200)
    headers = {"Authorization": f"Bearer {key or endpoint.api_key}"}
    connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
    return connection


def post(endpoint, path, **body):
    with closing(send(endpoint, path, body)) as connection:
        return json.load(connection.getresponse())


def converted(files, folder, quantization=None):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    Llama.described_in(folder).write(sorted(folder.glob("*.safetensors")), folder / "tiny.gguf", quantization)
    return folder / "tiny.gguf"


@contextmanager
def program(code):
    source = f"from redraft.models import local\n{dedent(code)}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", source], cwd=Path(__file__).parents[3], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()
