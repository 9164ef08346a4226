"""Runs the contenders.

A Python or Node contender is a process that lives for the whole run, so that its imports and its
JIT are paid for once. It reads a JSON list of paths on a line, loads them, and answers with a line:
{"seconds": [...], "failures": {path: why}}. The seconds are CPU time, over all of its threads.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory import Peak

ONE_THREAD = dict.fromkeys(
    ("MKL_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VIPS_CONCURRENCY"), "1"
)
BATCH_SIZE = 32


class CompareError(Exception):
    """The comparison cannot go on."""


@dataclass(frozen=True)
class Pass:
    """One contender's pass over some files. Its CPU time comes in one part, or in one per file."""

    seconds: list[float]
    failures: dict[str, str]
    # How many elements the tensors of pixels had in all, if it counts them.
    elements: int = 0


Runner = Callable[[Sequence[str]], Pass]


class Server:
    """A process that answers each line with a line."""

    def __init__(self, name: str, *command: str | Path) -> None:
        self.name = name
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | ONE_THREAD
        )

    def ask(self, request: object) -> Any:
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()
        answer = self.process.stdout.readline()
        if not answer:
            raise CompareError(f"{self.name} ended with status {self.process.wait()}")
        return json.loads(answer)

    def run(self, paths: Sequence[str]) -> Pass:
        return Pass(**self.ask(paths))

    def close(self) -> None:
        try:
            self.process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


@contextmanager
def listing(paths: Sequence[str]) -> Iterator[Path]:
    """A text file of `paths`, in a temporary folder of its own."""
    with tempfile.TemporaryDirectory(prefix="patchfeed-compare-") as folder:
        path = Path(folder, "list.txt")
        path.write_bytes(b"".join(os.fsencode(path) + b"\n" for path in paths))
        yield path


@dataclass(frozen=True)
class Finished:
    cpu_seconds: float
    wall_seconds: float
    output: bytes


@dataclass(frozen=True)
class Command:
    """The patchfeed command. A `peak` is made to watch its memory."""

    program: Path

    def export(
        self, paths: Sequence[str], *options: str, peak: Peak | None = None
    ) -> tuple[Finished, dict[str, str]]:
        """Run a whole export, writing included, and return it with its failures."""
        with listing(paths) as inputs:
            out = inputs.with_name("out")
            finished = self._run("export", f"@{inputs}", "--out", out, *options, peak=peak)
            errors = map(json.loads, (out / "errors.jsonl").read_bytes().splitlines())
            return finished, {error["key"]: error["message"] for error in errors}

    def export_and_verify(self, inputs: Path, parent: Path, workers: int) -> tuple[float, float]:
        """The wall seconds of an export into `parent`, and of a resume that only checks it."""
        with tempfile.TemporaryDirectory(prefix="patchfeed-compare-", dir=parent) as out:
            arguments = ("export", f"@{inputs}", "--out", out, "--workers", str(workers))
            written = self._run(*arguments, peak=None)
            return written.wall_seconds, self._run(*arguments, "--resume", peak=None).wall_seconds

    def runner(self, *options: str) -> Runner:
        def run(paths: Sequence[str]) -> Pass:
            finished, failures = self.export(paths, "--workers", "1", *options)
            return Pass([finished.cpu_seconds], failures)

        return run

    def epoch(self, inputs: Path, workers: int, peak: Peak | None = None) -> float:
        """The images per second of one epoch of whole, stacked batches."""
        return float(self.bench(f"@{inputs}", workers=workers, peak=peak)["images_per_s"])

    def bench(self, *arguments: str | Path, workers: int, peak: Peak | None = None) -> Any:
        """What `patchfeed bench --json` prints."""
        options = ("--workers", str(workers), "--batch-size", str(BATCH_SIZE), "--json")
        return json.loads(self._run("bench", *arguments, *options, peak=peak).output)

    def _run(self, *arguments: str | Path, peak: Peak | None) -> Finished:
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as notes:
            began = time.perf_counter()
            process = subprocess.Popen([self.program, *arguments], stdout=output, stderr=notes)
            with peak.watching(process.pid) if peak else nullcontext():
                _, status, usage = os.wait4(process.pid, 0)
            wall_seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            notes.seek(0)
            # 1 means that some inputs failed, which the caller finds out.
            if process.returncode not in (0, 1):
                said = notes.read().decode(errors="replace").strip()
                raise CompareError(f"patchfeed ended with status {process.returncode}: {said}")
            return Finished(usage.ru_utime + usage.ru_stime, wall_seconds, output.read())


def settle() -> float:
    """The CPU time once the workers have filled their queue, so that a pass is of one epoch."""
    while True:
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.0005:
            return before
