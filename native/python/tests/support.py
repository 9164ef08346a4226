"""Pictures, a server and child processes for the tests."""

import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
import threading
from collections.abc import Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors import safe_open

ROOT = Path(__file__).parents[3]
# Far more than any wait takes, on a machine that is busy with other tests.
DEADLINE_SECONDS = 240


def draw(width, height, channels=3, seed=0):
    """Coloured blobs under fine noise."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(0, 256, (5, 5, 3), np.uint8))
    pixels = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    pixels = pixels ^ random.integers(0, 16, pixels.shape, np.uint8)
    if channels == 4:
        pixels = np.dstack([pixels, random.integers(0, 256, (height, width), np.uint8)])
    return Image.fromarray(pixels)


def assert_same(ours, theirs, tolerance=0):
    """The same names, types, shapes and values, whichever library holds them."""
    assert sorted(ours) == sorted(theirs)
    for name, expected in theirs.items():
        if isinstance(expected, list):
            assert ours[name] == expected, name
        else:
            torch.testing.assert_close(
                torch.as_tensor(ours[name]),
                torch.as_tensor(expected),
                rtol=0,
                atol=tolerance,
                msg=lambda text, name=name: f"{name}: {text}",
            )


def flat(tensors, prefix=""):
    """Lists of targets as an export has them: `labels[0]["boxes"]` is under `labels.0.boxes`."""
    if not isinstance(tensors, Mapping | list):
        return {prefix[:-1]: tensors}
    parts = tensors.items() if isinstance(tensors, Mapping) else enumerate(tensors)
    return {name: it for key, part in parts for name, it in flat(part, f"{prefix}{key}.").items()}


def digest(tensors):
    def of(tensor):
        data = tensor.flatten().view(torch.uint8).numpy()
        return str(tensor.dtype), list(tensor.shape), hashlib.sha256(data).hexdigest()

    return {name: of(tensor) for name, tensor in flat(tensors).items()}


def exported(*arguments):
    """The command's export: each batch's keys, fields and tensors, and the failures."""
    with tempfile.TemporaryDirectory() as out:
        command = [os.environ["PATCHFEED_COMMAND"], "export", *map(str, arguments), "--out", out]
        done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_SECONDS)
        if done.returncode not in (0, 1):
            raise ChildProcessError(done.stderr)
        batches = []
        for path in sorted(Path(out).glob("*.safetensors")):
            with safe_open(path, "pt") as file:
                keys, fields = (json.loads(file.metadata()[name]) for name in ("keys", "fields"))
                names = file.keys()
                tensors = digest({name: file.get_tensor(name) for name in names})
            batches += [(keys, fields, tensors)] if keys else []
        (failures,) = Path(out).glob("*errors*.jsonl")
        errors = map(json.loads, failures.read_bytes().splitlines())
        return batches, [(error["key"], error["stage"], error["kind"]) for error in errors]


def delivered(loader):
    """The same of one epoch of a loader that gives torch's tensors."""
    batches, errors = [], []
    for batch in loader:
        batches += (
            [(batch.keys, batch.fields, digest(batch.tensors | batch.targets))]
            if batch.keys
            else []
        )
        errors += [(error.key, error.stage, error.kind) for error in batch.errors]
    return batches, errors


def keys_of(batches):
    return [key for batch in batches for key in batch.keys]


@contextmanager
def python(*arguments, **environment):
    """A child that ends with this block, or at the deadline, with all that it started."""
    child = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )

    def kill():
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)

    deadline = threading.Timer(DEADLINE_SECONDS, kill)
    deadline.start()
    try:
        yield child
    finally:
        deadline.cancel()
        kill()
        child.wait()


def script(code):
    return "-c", "import sys, patchfeed\n" + textwrap.dedent(code)


def output(*arguments, **environment):
    """What a child that succeeds prints."""
    with python(*arguments, **environment) as child:
        said, complaints = child.communicate()
    assert child.returncode == 0, complaints
    return said


class Server(ThreadingHTTPServer):
    """Serves a folder, with ranges. A path with `held` in it is not answered until `release`."""

    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.asked, self.release = threading.Event(), threading.Event()
        # Each request's path, and the port that it came from.
        self.requests = []
        self.tokens = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.release.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append((self.path, self.client_address[1]))
        self.server.tokens.add(self.headers.get("Authorization"))
        if "held" in self.path:
            self.server.asked.set()
            self.server.release.wait()
        path = self.server.folder / self.path.lstrip("/")
        whole = body = path.read_bytes() if path.is_file() else b""
        if whole and (span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            first = int(span[1])
            body = whole[first : int(span[2] or len(whole)) + 1]
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(whole)}")
        else:
            self.send_response(200 if whole else 404)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", f'"{hashlib.sha1(whole).hexdigest()}"')
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
