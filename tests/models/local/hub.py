"""A model hub on loopback, whose faults a test chooses."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}
        self.statuses = {}
        """An error status for each path that ends so."""
        self.stall_in = None
        """The file whose download halts half way, until `resume` is set."""
        self.stalled, self.resume = threading.Event(), threading.Event()
        self.requests, self.downloads, self.user_agents = [], [], set()

    def handle_error(self, request, client_address):
        """A client that was killed breaks its connection."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append(path)
        hub.user_agents.add(self.headers["User-Agent"])
        repo, _, file = path.removeprefix("/api/models").removesuffix("/tree/main").partition("/resolve/main/")
        files = hub.repos.get(repo.lstrip("/"))
        status = next((status for end, status in hub.statuses.items() if path.endswith(end)), None)
        if status or files is None:
            self.reply(status or 404, b"{}")
        elif file:
            self.reply(200, files[file], file)
        elif not path.endswith("/tree/main"):
            self.reply(200, json.dumps({"id": repo.lstrip("/")}).encode())
        else:
            tree = [{"type": "file", "path": f, "size": len(data), "oid": "0"} for f, data in files.items()]
            self.reply(200, json.dumps(tree).encode())

    do_HEAD = do_GET

    def reply(self, status, data, file=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("X-Repo-Commit", "c" * 40)
        self.end_headers()
        if self.command == "HEAD":
            return
        if file:
            self.server.downloads.append(file)
        self.wfile.write(data[: len(data) // 2])
        if file and file == self.server.stall_in:
            self.server.stalled.set()
            self.server.resume.wait()
        self.wfile.write(data[len(data) // 2 :])

    def log_message(self, *arguments):
        pass
