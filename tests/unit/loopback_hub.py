"""A server on loopback that publishes files, and models as the Hugging Face hub does."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from huggingface_hub import constants


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = urlsplit(self.path).path
        self.server.requests.append(path)
        body = self.server.files.get(path)
        commits = [commit for name, commit in self.server.commits.items() if f"/{name}/" in f"{path}/"]
        self.send_response(404 if body is None else 200)
        if commits:
            self.send_header("X-Repo-Commit", commits[0])
        if body is None:
            self.send_header("X-Error-Code", "EntryNotFound" if commits else "RepoNotFound")
            body = b""
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.commits = {}
        self.requests = []

    def publish(self, name, folder, commit):
        """Serve a folder's files as the main branch of the model `name`."""
        self.commits[name] = commit
        paths = sorted(folder.iterdir())
        card = {"id": name, "sha": commit, "siblings": [{"rfilename": path.name} for path in paths]}
        self.files[f"/api/models/{name}"] = json.dumps(card).encode()
        for revision in ("main", commit):
            self.files[f"/api/models/{name}/revision/{revision}"] = json.dumps(card).encode()
            for path in paths:
                self.files[f"/{name}/resolve/{revision}/{path.name}"] = path.read_bytes()

    def stop(self):
        self.shutdown()
        self.server_close()


@contextmanager
def serving(monkeypatch, cache):
    """Start the server, and make it this process's hub, with an empty cache."""
    server = Server()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", server.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.stop()
