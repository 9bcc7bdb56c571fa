"""A stand-in for the Hugging Face Hub on loopback: enough of its HTTP API to upload repos and to load them again."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

USER = "tester"
TOKEN = "token-of-the-mock-hub"
_REPO_API = re.compile(r"/api/(model|dataset|space)s/([^/]+/[^/]+)(?:/([\w-]+)/[^/]+/?(.*))?")
_REPO_FILE = re.compile(r"(?:/(dataset|space)s)?/([^/]+/[^/]+)/resolve/([^/]+)/(.+)")


def _sha1(data):
    return hashlib.sha1(data).hexdigest()


@dataclass
class Repo:
    private: bool
    files: dict = field(default_factory=lambda: {".gitattributes": b""})
    sdk: str | None = None
    commits: int = 1

    @property
    def sha(self):
        return _sha1(repr(sorted((name, _sha1(data)) for name, data in self.files.items())).encode())

    def entry(self, name):
        if name in self.files:
            return {"type": "file", "path": name, "size": len(self.files[name]), "oid": _sha1(self.files[name])}
        return {"type": "directory", "path": name, "oid": _sha1(name.encode())}

    def paths(self):
        return sorted({*self.files, *(name.rpartition("/")[0] for name in self.files if "/" in name)})


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}  # by (type, id)
        self.large_files = {}
        self.requests = []
        self.is_paid = False
        self.faults = {}  # a piece of a path -> the status to answer with, or "drop"


@contextmanager
def running_hub():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        hub, url = self.server, urlsplit(self.path)
        path, self.query = unquote(url.path), parse_qs(url.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.signed_in = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        hub.requests.append((self.command, path))
        if fault := next((fault for piece, fault in hub.faults.items() if piece in path), None):
            return None if fault == "drop" else self.refuse(fault, "The mock refuses")
        if path.startswith("/large/"):
            hub.large_files[path.removeprefix("/large/")] = self.body
            return self.reply({})
        if match := _REPO_API.fullmatch(path) or _REPO_FILE.fullmatch(path):
            kind, repo_id, action, name = match.groups()
            repo = hub.repos.get((kind or "model", repo_id))
            if not repo or (repo.private and not self.signed_in):
                return self.refuse(404 if self.signed_in else 401, "Repository not found", "RepoNotFound")
            if match.re is _REPO_FILE:
                return self.download(repo, action, name)
            return getattr(self, (action or "revision").replace("-", "_"))(repo, repo_id, name)
        if not self.signed_in:
            return self.refuse(401, "Invalid credentials in Authorization header")
        if path == "/api/repos/create":
            return self.create(json.loads(self.body))
        if path.endswith("/info/lfs/objects/batch"):
            targets = [
                file | {"actions": {"upload": {"href": f"{hub.url}/large/{file['oid']}"}}}
                for file in json.loads(self.body)["objects"]
            ]
            return self.reply({"transfer": "basic", "objects": targets})
        if path in ("/api/validate-yaml", "/api/whoami-v2"):
            return self.reply({"name": USER})
        return self.refuse(404, "No such route")

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def reply(self, content, status=200, headers=()):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), "Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def refuse(self, status, message, code=""):
        self.reply({"error": message}, status, {"X-Error-Code": code, "X-Error-Message": message})

    def create(self, request):
        key = request.get("type", "model"), f"{request['organization']}/{request['name']}"
        if request["organization"] != USER:
            return self.refuse(403, "You don't have the rights to create a repo under this namespace")
        if key in self.server.repos:
            return self.refuse(409, "You already created this repo")
        if request.get("sdk") == "gradio" and not self.server.is_paid:
            return self.refuse(402, "Payment required")
        private = request.get("private") or request.get("visibility") == "private"
        repo = self.server.repos[key] = Repo(private, sdk=request.get("sdk"))
        if repo.sdk == "static":
            repo.files |= dict.fromkeys(("README.md", "index.html", "style.css"), b"Welcome")
        return self.reply({"url": f"{self.server.url}/{'' if key[0] == 'model' else key[0] + 's/'}{key[1]}"})

    def revision(self, repo, repo_id, _):
        siblings = [{"rfilename": name} for name in repo.files]
        self.reply({"id": repo_id, "sha": repo.sha, "private": repo.private, "siblings": siblings, "sdk": repo.sdk})

    def commits(self, repo, *_):
        self.reply(
            [{"id": repo.sha, "authors": [], "date": "2026-01-01T00:00:00.000Z", "title": "", "message": ""}]
            * repo.commits
        )

    def tree(self, repo, _, folder):
        if folder and folder not in repo.paths():
            return self.refuse(404, "Entry not found", "EntryNotFound")
        is_deep = self.query.get("recursive", [""])[0].lower() == "true"
        inside = [name for name in repo.paths() if name.startswith(f"{folder}/" if folder else "")]
        return self.reply([repo.entry(name) for name in inside if is_deep or name.rpartition("/")[0] == folder])

    def paths_info(self, repo, *_):
        self.reply([repo.entry(name) for name in parse_qs(self.body.decode())["paths"] if name in repo.paths()])

    def preupload(self, repo, *_):
        names = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {name: "lfs" if name.endswith((".parquet", ".safetensors", ".onnx")) else "regular" for name in names}
        self.reply({"files": [{"path": name, "uploadMode": modes[name], "shouldIgnore": False} for name in names]})

    def commit(self, repo, repo_id, _):
        repo.commits += 1
        for line in map(json.loads, self.body.splitlines()):
            change = line["value"]
            if line["key"] == "file":
                repo.files[change["path"]] = base64.b64decode(change["content"])
            elif line["key"] == "lfsFile":
                repo.files[change["path"]] = self.server.large_files[change["oid"]]
            elif line["key"] == "deletedFile":
                del repo.files[change["path"]]
        self.reply({"commitUrl": f"{self.server.url}/{repo_id}/commit/{repo.sha}", "commitOid": repo.sha})

    def download(self, repo, revision, name):
        if revision not in ("main", repo.sha):
            return self.refuse(404, "Revision not found", "RevisionNotFound")
        if name not in repo.files:
            return self.refuse(404, "Entry not found", "EntryNotFound")
        data, headers = repo.files[name], {"X-Repo-Commit": repo.sha, "ETag": f'"{_sha1(repo.files[name])}"'}
        if part := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            return self.reply(data[int(part[1]) : int(part[2] or len(data)) + 1], 206, headers)
        return self.reply(data, 200, headers)
