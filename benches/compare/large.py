"""Measures large and remote datasets: the first batch, its classes, later epochs and memory.

    pip install -r benches/compare/requirements-datasets.txt .
    python benches/compare/large.py PHOTOS target/release/patchfeed

The photos are repeated as 60 classes, one after another. Every side runs two workers, and gives
batches of 64 jtp3 patches with their labels. Imports are not timed. It needs 6 GB in TMPDIR.
"""

import argparse
import io
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path

from dataset_files import Row, write_loose, write_parquet, write_tar
from large_epoch import BATCH_SIZE, WORKERS
from memory import Peak
from runners import Command, CompareError, Server

HERE = Path(__file__).parent
CLASSES = 60
SHARDS = 20
LINK_MB_PER_S, LATENCY_MS, TRAINER_MB_PER_S = 50, 50, 32
LARGE_GROUP_BYTES = 100e6


def side(library: str) -> closing[Server]:
    return closing(Server(library, sys.executable, HERE / "large_epoch.py", library))


def files(folder: Path, url: str | None = None) -> list[str]:
    paths = sorted(folder.iterdir())
    return [f"{url}/{folder.name}/{path.name}" if url else str(path) for path in paths]


def write(folder: Path, rows: Sequence[Row]) -> None:
    write_loose(folder / "loose", rows)
    for kind in ("parquet", "tar", "large"):
        (folder / kind).mkdir()
    for n in range(SHARDS):
        shard = rows[n * len(rows) // SHARDS : (n + 1) * len(rows) // SHARDS]
        write_parquet(folder / "parquet" / f"{n:02}.parquet", shard)
        write_tar(folder / "tar" / f"{n:02}.tar", shard)
    per_group = round(LARGE_GROUP_BYTES * len(rows) / sum(len(row.picture) for row in rows))
    write_parquet(folder / "large" / "0.parquet", rows, per_group)


def local_epoch(folder: Path, is_second: bool = False) -> float:
    """The images per second of a new loader's first epoch, with its listing, or of its second."""
    options = {"epochs": None if is_second else 1, "labels": folder.name == "loose"}
    with side("patchfeed") as ours:
        epoch = ours.ask({"files": [str(folder)], "options": options})
        epoch = ours.ask({}) if is_second else epoch
    return float(epoch["images"] / epoch["seconds"])


def local(folder: Path, rounds: int) -> Iterator[str]:
    kinds = {"loose": "loose files", "parquet": "groups of 100 rows", "large": "groups of 100 MB"}
    rates = [{kind: local_epoch(folder / kind) for kind in kinds} for _ in range(rounds)]
    best = {kind: max(rate[kind] for rate in rates) for kind in kinds}
    yield "| a shuffled local epoch | images per second | over loose files |\n|---|--:|--:|"
    for kind, name in kinds.items():
        yield f"| {name} | {best[kind]:.0f} | {best[kind] / best['loose']:.2f} |"


def remote(folder: Path, link: Server) -> Iterator[str]:
    url = link.ask(None)["url"]
    yield "| | first batch, s | classes in a batch | second epoch over local | MB fetched in it |"
    yield "|---|--:|--:|--:|--:|"
    for kind, peer in (("parquet", "datasets"), ("tar", "webdataset")):
        names = files(folder / kind, url)
        with side(peer) as theirs:
            epoch = theirs.ask({"files": names})
        yield f"| `{peer}` | {epoch['first']:.1f} | {epoch['classes']:.1f} | | |"
        options = {"stream": kind == "tar", "cache": tempfile.mkdtemp(dir=folder)}
        with side("patchfeed") as ours:
            epoch = ours.ask({"files": names, "options": options})
            before, second = link.ask(None)["sent"], ours.ask({})
            fetched = (link.ask(None)["sent"] - before) / 1e6
        share = second["images"] / second["seconds"] / local_epoch(folder / "loose", True)
        cells = f"{epoch['first']:.1f} | {epoch['classes']:.1f} | {share:.2f} | {fetched:.1f}"
        yield f"| patchfeed, {kind} | {cells} |"


def stalls(folder: Path, link: Server, rows: Sequence[Row]) -> Iterator[str]:
    batch_bytes = BATCH_SIZE * sum(len(row.picture) for row in rows) / len(rows)
    pace, names = (
        batch_bytes / TRAINER_MB_PER_S / 1e6,
        files(folder / "large", link.ask(None)["url"]),
    )
    yield f"| a trainer at {TRAINER_MB_PER_S} MB/s | first batch, s | later waits, s | epoch, s |"
    yield "|---|--:|--:|--:|"
    for name, order in (("in order", {"shuffle": None}), ("`window=2`", {"window": 2})):
        options = {**order, "epochs": 1, "cache": tempfile.mkdtemp(dir=folder)}
        with side("patchfeed") as ours:
            it = ours.ask({"files": names, "options": options, "pace": pace})
        yield f"| {name} | {it['first']:.1f} | {it['waits']:.1f} | {it['seconds']:.1f} |"


def tiny_rows(count: int) -> list[Row]:
    def picture(level: int) -> bytes:
        buffer = io.BytesIO()
        import_module("PIL.Image").new("L", (16, 16), level).save(buffer, "PNG")
        return buffer.getvalue()

    pictures = [picture(level) for level in range(256)]
    return [Row(str(n), n % CLASSES, pictures[n % 256] + str(n).encode()) for n in range(count)]


def peaks(command: Command, path: Path) -> tuple[float, float, float]:
    """The peak MB of a shuffled epoch in Python and in the command, and Python's first wait."""
    python, native = Peak(), Peak()
    with side("patchfeed") as ours, python.watching(ours.process.pid):
        epoch = ours.ask({"files": [str(path)], "options": {"max_seq_len": 1, "epochs": 1}})
    command.bench(path, "--shuffle", "1", "--max-seq-len", "1", workers=WORKERS, peak=native)
    if python.megabytes is None or native.megabytes is None:
        raise CompareError("measuring memory needs Linux's /proc")
    return python.megabytes, native.megabytes, epoch["first"]


def memory(command: Command, folder: Path, count: int) -> Iterator[str]:
    yield f"| {10 * count:,} rows over {count:,} | Python, MB | the command, MB | first batch, s |"
    yield "|---|--:|--:|--:|"
    for name, path in (("one tar", folder / "a.tar"), ("one row group", folder / "a.parquet")):
        found = []
        for rows in (tiny_rows(count), tiny_rows(10 * count)):
            write_tar(path, rows) if path.suffix == ".tar" else write_parquet(path, rows, len(rows))
            found.append(peaks(command, path))
        *pairs, waits = zip(*found, strict=True)
        cells = (f"{more / once:.2f} ({more:.0f} over {once:.0f})" for once, more in pairs)
        yield f"| {name} | {' | '.join(cells)} | {waits[1]:.1f} over {waits[0]:.1f} |"
        path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", type=Path, help="a folder of JPEG files")
    parser.add_argument("patchfeed", type=Path, help="a release build of the command")
    parser.add_argument("--rows", type=int, default=4000, help="how many photos an epoch has")
    parser.add_argument("--rounds", type=int, default=2, help="how many local epochs are timed")
    parts = ["local", "remote", "stalls", "memory"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="the tables")
    args = parser.parse_args()
    photos = [path.read_bytes() for path in sorted(args.photos.rglob("*.jpg"))]
    if not photos:
        parser.error(f"{args.photos} has no JPEG files")
    label = CLASSES / args.rows
    rows = [Row(f"{n:06}", int(n * label), photos[n % len(photos)]) for n in range(args.rows)]
    with tempfile.TemporaryDirectory(prefix="patchfeed-compare-") as name:
        folder, speed = Path(name), (str(LINK_MB_PER_S), str(LATENCY_MS))
        os.environ.update(HF_HOME=str(folder / "hub"))
        write(folder, rows)
        with closing(Server("the link", sys.executable, HERE / "link.py", folder, *speed)) as link:
            tables = {
                "local": local(folder, args.rounds),
                "remote": remote(folder, link),
                "stalls": stalls(folder, link, rows),
                "memory": memory(Command(args.patchfeed.resolve()), folder, 100_000),
            }
            for part in args.only:
                print(*tables[part], "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
