"""examples/python/serve.py, on loopback, in this process, which has imported its libraries."""

import asyncio
import http.client
import io
import json
import runpy
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import torch
import transformers
from support import DEADLINE_SECONDS, ROOT, draw

example = runpy.run_path(str(ROOT / "examples/python/serve.py"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.ViTConfig(image_size=32, num_hidden_layers=1, num_labels=3, **sizes)
    config.initializer_range = 0.2
    torch.manual_seed(0)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    transformers.ViTImageProcessor(size=32).save_pretrained(folder)
    return str(folder)


@contextmanager
def serving(classifier):
    """Gives the port."""
    loop = asyncio.new_event_loop()
    runner = loop.run_until_complete(example["start"](classifier, "127.0.0.1", 0))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield runner.addresses[0][1]
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result(DEADLINE_SECONDS)
        loop.call_soon_threadsafe(loop.stop)
        thread.join(DEADLINE_SECONDS)
        loop.close()


def send(port, body, length=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=DEADLINE_SECONDS)
    connection.request("POST", "/classify", body, {"Content-Length": length} if length else {})
    return connection


def reply(connection):
    with closing(connection):
        response = connection.getresponse()
        return response.status, json.load(response)


def png_that_declares(width, height):
    draw(8, 8).save(file := io.BytesIO(), "PNG")
    png = file.getvalue()
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def test_each_bad_upload_costs_itself_among_good_ones(model, paths):
    files = [Path(path).read_bytes() for path in paths]
    bad = [
        (png_that_declares(9000, 9000), 413, "max_pixels"),
        (files[0][:-400], 400, "jpeg"),
        (paths[0].encode(), 415, ""),
        # It declares no length.
        ((bytes(1 << 20) for _ in range(21)), 413, "at most"),
    ]
    classifier = example["Classifier"](model, DEADLINE_SECONDS)
    with serving(classifier) as port, ThreadPoolExecutor(8) as clients:
        stalled = send(port, files[0][:100], len(files[0]))
        uploads = [*files[:10], *(body for body, *_ in bad), *files[10:]]
        replies = list(clients.map(lambda body: reply(send(port, body)), uploads))
        assert reply(send(port, b"", 1 << 40))[0] == 413
        stalled.send(files[0][100:])
        assert reply(stalled) == replies[0]
        send(port, b"x", 2).close()
    assert classifier.held_bytes == 0

    for (status, answer), (_, expected, words) in zip(replies[10:14], bad, strict=True):
        assert status == expected
        assert words in answer["error"].lower()
    inputs = transformers.ViTImageProcessor(size=32)(paths, return_tensors="pt")
    scores = classifier.model(**inputs).logits.softmax(1).tolist()
    for (status, answer), expected in zip(replies[:10] + replies[14:], scores, strict=True):
        assert status == 200
        assert [answer["scores"][f"LABEL_{n}"] for n in range(3)] == pytest.approx(
            expected, abs=1e-5
        )


def test_a_stalled_upload_ends_and_a_full_server_says_so(model):
    classifier = example["Classifier"](model, 0.01)
    with serving(classifier) as port:
        with closing(send(port, b"x", 2)) as stalled:
            assert reply(stalled)[0] == 408
        classifier.seconds, classifier.held_bytes = DEADLINE_SECONDS, example["MAX_HELD_BYTES"]
        assert reply(send(port, b"x"))[0] == 503
