"""Loopback stand-ins for IREE's page of nightly links and for GitHub, as they are documented."""

import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

TOKEN = "ghp_s3cretToken"
SIGNATURE = "s3cretSignature"
ARTIFACT = "linux_x86_64_release_packages"


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    cut_off: bool = False  # The connection drops halfway through the body.


@dataclass
class Request:
    path: str
    query: dict[str, str]
    headers: dict[str, str]


class Server:
    """Serves `files`. Replies queued with `fail` come first."""

    def __init__(self):
        self.files: dict[str, bytes] = {}
        self.requests: list[Request] = []
        self._faults: list[tuple[str, Reply]] = []
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address = urlsplit(self.path)
                reply = server._serve(
                    Request(unquote(address.path), dict(parse_qsl(address.query)), dict(self.headers))
                )
                self.send_response(reply.status)
                for name, value in {**reply.headers, "Content-Length": str(len(reply.body))}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut_off else reply.body)

            def do_HEAD(self):
                self.send_error(405)

            def log_message(self, *arguments):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()

    def fail(self, path_part: str, reply: Reply, times: int = 1):
        self._faults += [(path_part, reply)] * times

    def count(self, path_part: str) -> int:
        return sum(path_part in request.path for request in self.requests)

    def answer(self, request: Request) -> Reply:
        if request.path not in self.files:
            return Reply(404)
        kind = "text/html" if request.path.endswith("/") else "application/octet-stream"
        return Reply(body=self.files[request.path], headers={"Content-Type": kind})

    def _serve(self, request: Request) -> Reply:
        self.requests.append(request)
        for index, (path_part, _) in enumerate(self._faults):
            if path_part in request.path:
                return self._faults.pop(index)[1]
        return self.answer(request)


class NightlyPage(Server):
    """Unquoted links without digests, to addresses that redirect."""

    PATH = "/links.html"

    def publish(self, name: str, content: bytes = b""):
        self.files[f"/assets/{name}"] = content

    def answer(self, request):
        if request.path == self.PATH:
            names = [path.removeprefix("/assets/") for path in self.files]
            links = "".join(f"<a href={self.url}/download/{quote(name)}>{name}</a><br>\n" for name in names)
            return Reply(body=f"<html><body><h2><a href='/iree'>iree</a></h2>{links}</body></html>".encode())
        if request.path.startswith("/download/"):
            return Reply(302, headers={"Location": request.path.replace("/download/", "/assets/")})
        return super().answer(request)


class GitHub(Server):
    """Lists two items a page, oldest first, and redirects downloads to `storage`."""

    def __init__(self):
        super().__init__()
        self.storage = Server()
        self.runs: list[dict] = []
        self.artifacts: dict[int, list[dict]] = {}

    def stop(self):
        super().stop()
        self.storage.stop()

    def add_run(self, commit: str, archive: bytes | None = None, artifact: dict | None = None, **fields):
        number = len(self.runs) + 1
        run = {
            "id": number,
            "head_sha": commit,
            "head_branch": "main",
            "event": "push",
            "status": "completed",
        }
        self.runs.append(run | {"created_at": f"2030-01-{number:02}T00:00:00Z"} | fields)
        self.artifacts[number] = [{"id": 1000 + number, "name": "logs", "expired": False, "digest": None}]
        if archive is not None:
            self.storage.files[f"/blob/{number}"] = archive
            digest = f"sha256:{hashlib.sha256(archive).hexdigest()}"
            listed = {"id": number, "name": ARTIFACT, "expired": False, "digest": digest}
            self.artifacts[number].append(listed | (artifact or {}))

    def answer(self, request):
        authorization = request.headers.get("Authorization")
        if authorization not in (None, f"Bearer {TOKEN}"):
            return Reply(401, f"Bad credentials: {authorization}".encode())
        path = request.path.removeprefix("/repos/iree-org/iree/")
        commits = list(dict.fromkeys(run["head_sha"] for run in self.runs))
        if path == "actions/workflows/pkgci.yml/runs":
            fields = {"branch": "head_branch", "event": "event", "status": "status", "head_sha": "head_sha"}
            wanted = {fields[name]: value for name, value in request.query.items() if name in fields}
            return self._page(request, "workflow_runs", [r for r in self.runs if wanted.items() <= r.items()])
        if match := re.fullmatch(r"actions/runs/(\d+)/artifacts", path):
            return self._page(request, "artifacts", self.artifacts[int(match[1])])
        if match := re.fullmatch(r"actions/artifacts/(\d+)/zip", path):
            location = f"{self.storage.url}/blob/{match[1]}?sig={SIGNATURE}"
            return Reply(302, headers={"Location": location}) if authorization else Reply(401)
        if match := re.fullmatch(r"commits/(\w+)", path):
            found = [commit for commit in commits if commit.startswith(match[1])]
            return Reply(body=json.dumps({"sha": found[0]}).encode()) if len(found) == 1 else Reply(422)
        if match := re.fullmatch(r"compare/(\w+)\.\.\.(\w+)", path):
            between = commits[commits.index(match[1]) + 1 : commits.index(match[2]) + 1]
            return self._page(request, "commits", [{"sha": commit} for commit in between])
        return Reply(404)

    def _page(self, request, key, items):
        page = int(request.query.get("page", 1))
        body = json.dumps({"total_count": len(items), key: items[2 * page - 2 : 2 * page]}).encode()
        following = f"{self.url}{request.path}?{urlencode(request.query | {'page': page + 1})}"
        return Reply(
            body=body, headers={"Link": f'<{following}>; rel="next"'} if len(items) > 2 * page else {}
        )
