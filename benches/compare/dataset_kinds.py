"""Compares a shuffled epoch from Parquet, zip and tar shards with loose files, and with peers.

    pip install -r benches/compare/requirements-datasets.txt
    python benches/compare/dataset_kinds.py PHOTOS target/release/patchfeed

Every side runs two workers, and delivers whole batches of jtp3 patches with their labels. Neither
listing nor a peer's start is timed. The sides take turns, and each one's best round counts.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import dataset_files
from memory import Peak
from runners import BATCH_SIZE, Command, CompareError, Server

WORKERS = 2
TIMES = 10
KINDS = {"loose": "loose files", "parquet": "Parquet", "zip": "zip", "tar": "tar"}
PEERS = {"parquet": "datasets", "tar": "webdataset"}


def epoch(command: Command, folder: Path, peak: Peak | None = None) -> Any:
    labels = ["--labels"] if folder.name in ("loose", "zip") else []
    return command.bench(folder, "--shuffle", "1", *labels, workers=WORKERS, peak=peak)


def rate(name: str, result: Any, rows: int) -> float:
    """The images per second of an epoch, which must have given every row."""
    if result["images"] != rows:
        raise CompareError(f"{name} gave {result['images']} of {rows} pictures")
    return float(result["images_per_s"])


def speeds(command: Command, folder: Path, rows: int, rounds: int) -> dict[str, float]:
    """The images per second of each kind, and of each peer."""
    sides: dict[str, Callable[[], Any]] = {
        kind: partial(epoch, command, folder / kind) for kind in KINDS
    }
    best: dict[str, float] = {}
    with ExitStack() as stack:
        for kind, peer in PEERS.items():
            script = Path(__file__).with_name("dataset_epoch.py")
            arguments = (peer, folder / kind, str(WORKERS), str(BATCH_SIZE))
            server = stack.enter_context(closing(Server(peer, sys.executable, script, *arguments)))
            # The first epoch waits for the imports and the workers.
            server.ask(None)
            sides[peer] = partial(server.ask, None)
        for _ in range(rounds):
            for name, run in sides.items():
                best[name] = max(best.get(name, 0), rate(name, run(), rows))
    return best


def megabytes(command: Command, folder: Path, rows: int) -> float:
    peak = Peak()
    rate(folder.name, epoch(command, folder, peak), rows)
    if peak.megabytes is None:
        raise CompareError("measuring memory needs Linux's /proc")
    return peak.megabytes


def growth(command: Command, folder: Path, rows: int) -> str:
    """The peak memory with `TIMES` as many shards, over that with those in `folder`."""
    larger = folder.parent / "larger" / folder.name
    dataset_files.multiply(folder, larger, TIMES)
    once, more = megabytes(command, folder, rows), megabytes(command, larger, rows * TIMES)
    return f"{more / once:.2f} ({more:.0f} MB over {once:.0f})"


def table(command: Command, folder: Path, rows: int, rounds: int) -> list[str]:
    speed = speeds(command, folder, rows, rounds)
    lines = [
        f"| {rows} rows | images per s | over loose files | over the peer "
        f"| peak memory at {TIMES} times the rows |",
        "|---|---|---|---|---|",
    ]
    for kind, name in KINDS.items():
        ours, peer = speed[kind], PEERS.get(kind)
        lead = f"{ours / speed[peer]:.2f} (`{peer}`: {speed[peer]:.0f} per s)" if peer else ""
        memory = "" if kind == "loose" else growth(command, folder / kind, rows)
        lines.append(f"| {name} | {ours:.0f} | {ours / speed['loose']:.2f} | {lead} | {memory} |")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", type=Path, help="a folder of JPEG files")
    parser.add_argument("patchfeed", type=Path, help="a release build of the command")
    parser.add_argument("--rows", type=int, default=800, help="how many pictures an epoch has")
    parser.add_argument("--rounds", type=int, default=3, help="how many epochs each side runs")
    args = parser.parse_args()
    photos = sorted(it for it in args.photos.rglob("*") if it.suffix.lower() in (".jpg", ".jpeg"))
    if not photos:
        parser.error(f"{args.photos} has no JPEG files")
    if args.rows < dataset_files.SHARDS or args.rounds < 1:
        parser.error(f"it takes at least {dataset_files.SHARDS} rows and one round")
    with tempfile.TemporaryDirectory(prefix="patchfeed-compare-") as name:
        folder = Path(name)
        os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=str(folder / "hub"))
        dataset_files.write(folder, photos, args.rows)
        try:
            print(
                *table(Command(args.patchfeed.resolve()), folder, args.rows, args.rounds), sep="\n"
            )
        except CompareError as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
