"""The measurements on one folder.

Contenders take turns within each round, so that a slow spell of the machine falls on all of them.
Each figure is the best of the rounds.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

from contenders import EXACT, FLOOR, Contender
from install import HERE, PYTHON
from memory import Peak
from runners import BATCH_SIZE, Command, CompareError, Runner, Server, listing

WORKERS = 2
# The CPU time that a list for the runs on several workers should take us.
LIST_SECONDS = 2
# Enough inputs to fill the prefetch queue, which is where memory would otherwise seem to grow.
SHORT_LIST = 128
# Syncing a file here costs nothing.
IN_MEMORY = Path("/dev/shm")


@dataclass
class Pair:
    """Two figures for the same list of inputs."""

    first: float | None = None
    second: float | None = None


@dataclass
class Folder:
    name: str
    paths: list[str]
    left_out: int = 0
    cpu_ms: dict[Contender, float] = field(default_factory=dict)
    # The same for the tensors of 224 pixels.
    small_ms: dict[Contender, float] = field(default_factory=dict)
    # For each picture alone, its time on two idle workers over its time on one.
    latency: list[float] = field(default_factory=list)
    # Images per second of `export`, on one worker and on two.
    scaling: Pair = field(default_factory=Pair)
    # Megabytes of `export`, on a list and on ten times that list.
    growth: Pair = field(default_factory=Pair)
    # Ours and the DataLoader's.
    epoch_rate: Pair = field(default_factory=Pair)
    epoch_memory: Pair = field(default_factory=Pair)
    # Milliseconds of `export` into memory and onto the disk, and of a resume that checks it.
    syncing: Pair = field(default_factory=Pair)
    verify_ms: float | None = None


def say(text: str) -> None:
    print("".join(c if c.isprintable() else " " for c in text), file=sys.stderr, flush=True)


def warm_up(folder: Folder, runners: Mapping[Contender, Runner]) -> None:
    """Run everyone once, and leave out for all the files that any cannot load."""
    for contender, run in runners.items():
        failures = run(folder.paths).failures
        for path, why in failures.items():
            say(f"leaving out {path}: {contender.name}: {why}")
        folder.paths = [path for path in folder.paths if path not in failures]
        folder.left_out += len(failures)
        if not folder.paths:
            raise CompareError(f"no file in {folder.name} is left that {contender.name} loads")


def cpu_times(
    folder: Folder, runners: Mapping[Contender, Runner], rounds: int
) -> dict[Contender, float]:
    passes: dict[Contender, list[list[float]]] = {contender: [] for contender in runners}
    for number in range(1, rounds + 1):
        say(f"{folder.name}: one worker, round {number} of {rounds}")
        for contender, run in runners.items():
            done = run(folder.paths)
            for path, why in done.failures.items():
                raise CompareError(f"{contender.name} loaded {path} once, but now says: {why}")
            passes[contender].append(done.seconds)
    if not jpegs(folder):
        passes.pop(FLOOR, None)
    return {who: best_ms(parts, folder) for who, parts in passes.items()}


def best_ms(rounds: Sequence[Sequence[float]], folder: Folder) -> float:
    """The milliseconds for a picture, with each part of a pass at its best round."""
    return 1000 * sum(min(part) for part in zip(*rounds, strict=True)) / len(folder.paths)


def jpegs(folder: Folder) -> list[str]:
    return [path for path in folder.paths if path.lower().endswith((".jpg", ".jpeg"))]


def latency(folder: Folder, command: Command, rounds: int) -> None:
    say(f"{folder.name}: each JPEG alone, on one worker and on {WORKERS}")

    def rate(path: str, workers: int) -> float:
        return float(command.bench(path, workers=workers)["images_per_s"])

    for path in jpegs(folder):
        ones, twos = zip(
            *((rate(path, 1), rate(path, WORKERS)) for _ in range(rounds)), strict=True
        )
        folder.latency.append(max(ones) / max(twos))


def whole_batches(paths: Sequence[str], at_least: float) -> list[str]:
    """`paths`, repeated until every worker of a DataLoader has the same number of full batches."""
    unit = WORKERS * BATCH_SIZE
    return list(islice(cycle(paths), math.ceil(max(at_least, len(paths)) / unit) * unit))


def long_list(folder: Folder) -> list[str]:
    return whole_batches(folder.paths, 1000 * LIST_SECONDS / folder.cpu_ms[EXACT])


def scaling(folder: Folder, command: Command, rounds: int) -> None:
    say(f"{folder.name}: one worker against {WORKERS}")
    paths = long_list(folder)

    def rate(workers: int) -> float:
        return len(paths) / command.export(paths, "--workers", str(workers))[0].wall_seconds

    ones, twos = zip(*((rate(1), rate(WORKERS)) for _ in range(rounds)), strict=True)
    folder.scaling = Pair(max(ones), max(twos))


def growth(folder: Folder, command: Command) -> None:
    say(f"{folder.name}: memory on a list and on ten times that list")
    paths, peaks = whole_batches(folder.paths, SHORT_LIST), (Peak(), Peak())
    for times, peak in zip((1, 10), peaks, strict=True):
        command.export(paths * times, "--workers", str(WORKERS), peak=peak)
    folder.growth = Pair(peaks[0].megabytes, peaks[1].megabytes)


def epoch(folder: Folder, command: Command, rounds: int) -> None:
    say(f"{folder.name}: epochs against a DataLoader")
    with listing(long_list(folder)) as inputs:
        arguments = (HERE / "torch_epoch.py", inputs, str(WORKERS), str(BATCH_SIZE))
        with closing(Server("the DataLoader", PYTHON, "-B", *arguments)) as torch:
            ours, theirs = Peak(), Peak()
            with theirs.watching(torch.process.pid):
                torch.ask("epoch")
            command.epoch(inputs, WORKERS, ours)
            folder.epoch_memory = Pair(ours.megabytes, theirs.megabytes)
            rates = [
                (command.epoch(inputs, WORKERS), torch.ask("epoch")["images_per_s"])
                for _ in range(rounds)
            ]
    folder.epoch_rate = Pair(*map(max, zip(*rates, strict=True)))


def disk(folder: Folder, command: Command, rounds: int) -> None:
    say(f"{folder.name}: an export into memory and onto the disk")
    in_memory, on_disk = [], []
    with listing(folder.paths) as inputs:
        for _ in range(rounds):
            if IN_MEMORY.is_dir():
                in_memory.append(1000 * command.export_and_verify(inputs, IN_MEMORY, WORKERS)[0])
            on_disk.append(command.export_and_verify(inputs, Path.cwd(), WORKERS))
    written_ms, folder.verify_ms = (1000 * min(times) for times in zip(*on_disk, strict=True))
    folder.syncing = Pair(min(in_memory, default=None), written_ms)
