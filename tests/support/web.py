"""A real HTTP server on loopback that keeps what is posted to it."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

HANG = "hang"  # as an answer: take the request, and say nothing
DRIP = "drip"  # as an answer: begin to reply, and never finish


class Post(NamedTuple):
    path: str
    body: str

    @property
    def json(self):
        return json.loads(self.body)


class WebServer(ThreadingHTTPServer):
    def __init__(self, authority=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if authority:
            self.socket = tls_context(authority).wrap_socket(self.socket, server_side=True)
        self.address = f"127.0.0.1:{self.server_port}"
        self.posts, self.refused, self.is_closing = [], [], threading.Event()
        self.answer = lambda post: (200, {})  # a status and its JSON, HANG or DRIP
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.is_closing.set()
        self.shutdown()
        self.server_close()

    def take(self):
        taken, self.posts = self.posts, []
        return taken


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        post = Post(self.path, self.rfile.read(int(self.headers["Content-Length"])).decode())
        answer = self.server.answer(post)
        (self.server.posts if answer[0] == 200 else self.server.refused).append(post)
        if answer == HANG:
            self.server.is_closing.wait()
        elif answer == DRIP:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            while not self.server.is_closing.wait(0.05):
                self.wfile.write(b" ")
        else:
            self._reply(*answer)

    def do_GET(self):
        """Where a redirect leads: a login page, which says that all is well."""
        self._reply(200, {})

    def _reply(self, status, content):
        self.send_response(status)
        self.send_header("Location", "/login")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


def tls_context(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context
