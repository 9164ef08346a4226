"""Serves a folder on loopback, behind a slow link: `link.py FOLDER MB_PER_SECOND LATENCY_MS`.

All connections share the link's rate. Each line of input is answered with the server's address,
and the bytes of files that it has sent so far.
"""

import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PIECE_BYTES = 256 << 10


class Link(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, root: Path, rate: float, latency: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.rate, self.latency = root, rate, latency
        self.lock, self.free_at, self.sent = threading.Lock(), 0.0, 0

    def carry(self, count: int) -> None:
        """Waits for as long as so many bytes take, after those that are on the link."""
        with self.lock:
            # A little slack makes up for sleeps that end late.
            done = self.free_at = max(self.free_at, time.monotonic() - 0.01) + count / self.rate
            self.sent += count
        time.sleep(max(done - time.monotonic(), 0))

    def handle_error(self, request: object, client_address: object) -> None:
        """A client may hang up."""


class Handler(BaseHTTPRequestHandler):
    server: Link
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_GET(self) -> None:
        time.sleep(self.server.latency)
        path = (self.server.root / self.path[1:]).resolve()
        if not (path.is_relative_to(self.server.root) and path.is_file()):
            self.send_error(404)
            return
        about = path.stat()
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        start = int(asked[1]) if asked else 0
        end = min(int(asked[2]) + 1, about.st_size) if asked and asked[2] else about.st_size
        self.send_response(206 if asked else 200)
        if asked:
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{about.st_size}")
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Content-Length", str(end - start))
        self.send_header("ETag", f'"{about.st_mtime_ns}"')
        self.end_headers()
        with path.open("rb") as file:
            for at in range(start, end if self.command == "GET" else start, PIECE_BYTES):
                count = min(PIECE_BYTES, end - at)
                self.server.carry(count)
                self.connection.sendfile(file, at, count)

    def do_HEAD(self) -> None:
        self.do_GET()


def main(folder: str, rate: str, latency: str) -> None:
    link = Link(Path(folder).resolve(), float(rate) * 1e6, float(latency) / 1e3)
    threading.Thread(target=link.serve_forever, daemon=True).start()
    for _ in sys.stdin:
        address = f"http://127.0.0.1:{link.server_address[1]}"
        print(json.dumps({"url": address, "sent": link.sent}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
