"""ClickHouse's own engine (chDB), behind as much of its HTTP interface as the driver uses.

python clickhouse_http.py FOLDER PORT. A user's name picks a profile of settings.
"""

import re
import sys
from base64 import b64decode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import chdb

NOT_SETTINGS = {"query", "query_id", "session_id", "database", "client_protocol_version"}
PROFILES = {
    "reader": {"readonly": 1},
    "hasty": {"max_rows_to_group_by": 30, "group_by_overflow_mode": "any"},
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        options = dict(parse_qsl(urlsplit(self.path).query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        login = b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        settings = {name: value for name, value in options.items() if name not in NOT_SETTINGS}
        settings.pop("wait_end_of_query", None)
        query = options.get("query", "") + body
        try:
            self.answer(200, run(query, PROFILES.get(login.partition(":")[0], {}), settings))
        except Exception as error:
            self.answer(500, str(error).encode())

    do_GET = do_POST

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if code := status != 200 and re.match(rb"Code: (\d+)", body):
            self.send_header("X-ClickHouse-Exception-Code", code[1].decode())
        self.end_headers()
        self.wfile.write(body)


def run(query, profile, settings):
    wanted = re.search(r"\sFORMAT (\w+)$", query)
    with closing(chdb.connect(folder)) as session:
        for name, value in [*profile.items(), *settings.items()]:
            session.query(f"SET {name} = '{value}'")
        return session.query(query, wanted[1] if wanted else "TabSeparated").bytes()


if __name__ == "__main__":
    folder, port = sys.argv[1:]
    with closing(chdb.connect(folder)):  # keeps the engine running between requests
        ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
