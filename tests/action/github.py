"""A loopback stand-in for GitHub's comments API."""

import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

BOT = "github-actions[bot]"
LOGINS = {"workflow": BOT, "fork": BOT, "personal": "octocat"}
"""By token. The fork's is read-only."""


class GitHub(HTTPServer):
    """Has one pull request, acme/infra#7, under a path as GitHub Enterprise Server does."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v3"
        self.comments = []
        self.writes = []
        self.down = False

    def add(self, login, body):
        self.comments.append({"id": len(self.comments), "user": login and {"login": login}, "body": body})
        return self.comments[-1]


class _Handler(BaseHTTPRequestHandler):
    def handle_call(self):
        github, url = self.server, urlsplit(self.path)
        path, token = url.path.removeprefix("/api/v3"), self.headers["Authorization"].removeprefix("Bearer ")
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if github.down or token not in LOGINS:
            return self.reply(502 if github.down else 401)
        if path == "/user":
            return self.reply(403) if LOGINS[token] == BOT else self.reply(200, {"login": LOGINS[token]})
        if self.command != "GET":
            if token == "fork" or len(sent["body"]) > 65536:
                return self.reply(403 if token == "fork" else 422)
            github.writes.append(self.command)
        if (edited := re.fullmatch(r"/repos/acme/infra/issues/comments/(\d+)", path)) and self.command == "PATCH":
            github.comments[int(edited[1])].update(sent)
            return self.reply(200)
        if path != "/repos/acme/infra/issues/7/comments":
            return self.reply(404)
        if self.command == "POST":
            return self.reply(201, github.add(LOGINS[token], sent["body"]))
        query = {key: int(value) for key, (value,) in parse_qs(url.query).items()}
        size, page = min(query.get("per_page", 30), 100), query.get("page", 1)
        more = f'<{github.url}{path}?page={page + 1}>; rel="next"' if page * size < len(github.comments) else ""
        return self.reply(200, github.comments[(page - 1) * size : page * size], more)

    do_GET = do_POST = do_PATCH = handle_call

    def reply(self, status, data=None, link=""):
        self.send_response(status)
        if link:
            self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(json.dumps({} if data is None else data).encode())

    def log_message(self, *_):
        pass
