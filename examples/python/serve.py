"""A small inference server: it classifies the pictures that are uploaded to it.

    pip install aiohttp torch transformers
    python examples/python/serve.py google/vit-base-patch16-224
    curl --data-binary @cat.jpg http://127.0.0.1:8000/classify

One Preprocessor serves every request. An upload that is too long, too slow, damaged, or far larger
once decoded gets an error of its own, and the others go on.
"""

import argparse
import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import patchfeed
import torch
import transformers
from aiohttp import web

MAX_UPLOAD_BYTES = 20 << 20
# Of all the uploads that are arriving, waiting or running. A stalled one holds only what it sent.
MAX_HELD_BYTES = 500 << 20
# These are checked from a file's header, before any memory is taken for its pixels.
LIMITS = {
    "max_pixels": 50_000_000,
    "max_side": 20_000,
    "max_metadata_bytes": 4 << 20,
    "max_output_bytes": 100 << 20,
    "max_decoding_bytes": 500 << 20,
}
# The status for each kind of failure that is not the 400 of a damaged file.
STATUSES = {"too_large": 413, "unsupported": 415, "timed_out": 422, "crashed": 500}


class Refusal(Exception):
    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = status


class Classifier:
    def __init__(self, name: str, seconds: float) -> None:
        self.preprocessor = patchfeed.Preprocessor.from_pretrained(
            name, limits=LIMITS, timeout=seconds
        )
        self.model = transformers.AutoModelForImageClassification.from_pretrained(name).eval()
        self.seconds, self.held_bytes = seconds, 0
        self.threads = ThreadPoolExecutor()

    def classify(self, file: bytes) -> dict[str, float]:
        """Give a Preprocessor a client's bytes, never its text: that would be a path or a URL."""
        try:
            inputs = self.preprocessor(file, return_tensors="pt")
        except patchfeed.Failure as failure:
            raise Refusal(STATUSES.get(failure.kind, 400), failure.message) from None
        with torch.inference_mode():
            scores = self.model(**inputs).logits[0].softmax(0)
        best = scores.argsort(descending=True)[:5].tolist()
        return {self.model.config.id2label[index]: float(scores[index]) for index in best}

    async def receive(self, request: Any, file: bytearray) -> None:
        """A client may declare no length, so the bytes are counted as they come."""
        too_long = Refusal(413, f"an upload has at most {MAX_UPLOAD_BYTES} bytes")
        if (request.content_length or 0) > MAX_UPLOAD_BYTES:
            raise too_long
        try:
            async with asyncio.timeout(self.seconds):
                async for piece in request.content.iter_any():
                    if len(file) + len(piece) > MAX_UPLOAD_BYTES:
                        raise too_long
                    if self.held_bytes + len(piece) > MAX_HELD_BYTES:
                        raise Refusal(503, "the server is busy; try again")
                    file += piece
                    self.held_bytes += len(piece)
        except TimeoutError:
            raise Refusal(408, f"the upload took over {self.seconds} s") from None
        except (ConnectionError, web.RequestPayloadError):
            raise Refusal(400, "the upload broke off") from None

    async def answer(self, request: Any) -> Any:
        file, loop = bytearray(), asyncio.get_running_loop()
        try:
            await self.receive(request, file)
            scores = await loop.run_in_executor(self.threads, lambda: self.classify(bytes(file)))
            return web.json_response({"scores": scores})
        except Refusal as refusal:
            return web.json_response({"error": str(refusal)}, status=refusal.status)
        finally:
            self.held_bytes -= len(file)


async def start(classifier: Classifier, host: str, port: int) -> Any:
    app = web.Application()
    app.router.add_post("/classify", classifier.answer)
    # Pictures are compressed already, and a gzipped body could be of any size. What is left of a
    # refused upload is read for a moment, so that its client hears why.
    runner = web.AppRunner(app, auto_decompress=False, lingering_time=1)
    await runner.setup()
    await web.TCPSite(runner, host, port).start()
    return runner


async def serve(args: argparse.Namespace) -> None:
    runner = await start(Classifier(args.model, args.seconds), args.host, args.port)
    print(f"http://{args.host}:{runner.addresses[0][1]}/classify", flush=True)
    await asyncio.Event().wait()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help="a classifier's folder, or its name on the hub")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any that is free")
    parser.add_argument("--seconds", type=float, default=10, help="for an upload, and to decode it")
    asyncio.run(serve(parser.parse_args()))


if __name__ == "__main__":
    main()
