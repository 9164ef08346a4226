"""Time the Python package beside a PyTorch DataLoader and datago, on a folder of pictures.

It installs the peers, builds the wheel, and prints a table in Markdown. Every side runs two
workers, and gives whole batches of padded patches to a Python loop. Run it on an idle machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import install
import report
from compare import count, find_pictures
from measure import WORKERS, whole_batches
from memory import Peak
from runners import BATCH_SIZE, CompareError, Server

DATAGO = "datago==2026.10.1"
BASELINE = "DataLoader with torchvision"
# Each side's program, and the first of its arguments.
SIDES = {
    "patchfeed, NumPy": ("python_epoch.py", "np"),
    "patchfeed, torch": ("python_epoch.py", "pt"),
    BASELINE: ("torch_epoch.py",),
    "datago": ("python_epoch.py", "datago"),
}


def start(name: str, listing: Path) -> Server:
    program, *arguments = SIDES[name]
    arguments += [str(listing), str(WORKERS), str(BATCH_SIZE)]
    return Server(name, install.PYTHON, "-B", install.HERE / program, *arguments)


def megabytes(name: str, listing: Path) -> float:
    """The peak over two epochs. Nothing else runs, as it would share library pages."""
    peak = Peak()
    with closing(start(name, listing)) as side, peak.watching(side.process.pid):
        side.ask("epoch")
        side.ask("epoch")
    if peak.megabytes is None:
        raise CompareError("measuring memory needs Linux's /proc")
    return peak.megabytes


def speeds(listing: Path, rounds: int) -> dict[str, float]:
    """The sides take turns, and each one's best round counts."""
    with ExitStack() as stack:
        sides = {name: stack.enter_context(closing(start(name, listing))) for name in SIDES}
        # The first round waits for the imports and the workers.
        rates = [{name: sides[name].ask("epoch") for name in SIDES} for _ in range(rounds + 1)][1:]
    return {name: max(rate[name]["images_per_s"] for rate in rates) for name in SIDES}


def compare(options: argparse.Namespace, scratch: Path) -> None:
    paths = whole_batches(find_pictures(options.folder, options.images), options.images)
    # datago takes a folder, and the others the list of it.
    (scratch / "pictures").mkdir()
    links = [scratch / "pictures" / f"{n:06}{Path(path).suffix}" for n, path in enumerate(paths)]
    for link, path in zip(links, paths, strict=True):
        link.symlink_to(path)
    listing = scratch / "list.txt"
    listing.write_bytes(b"".join(os.fsencode(link) + b"\n" for link in links))

    versions = install.peers({"torch", "torchvision"}) | dict([DATAGO.split("==")])
    install.pip(DATAGO)
    install.python_package(options.package, scratch)

    memory = {name: megabytes(name, listing) for name in SIDES}
    speed = speeds(listing, options.rounds)
    print("| | images per second | over the DataLoader | peak MB | over the DataLoader |")
    print("|---|--:|--:|--:|--:|")
    for name in SIDES:
        cells = (f"{it[name]:.0f} | {it[name] / it[BASELINE]:.2f}" for it in (speed, memory))
        print(f"| {name} | {' | '.join(cells)} |")
    print(f"\nEpochs of {len(paths)} pictures, best of {options.rounds}, on {report.hardware()}.")
    print(report.versions_line(versions))


def main() -> None:
    parser = argparse.ArgumentParser("scripts/compare --python", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER")
    add("--images", type=count, default=960, metavar="N", help="in an epoch (default: 960)")
    add("--rounds", type=count, default=3, metavar="N", help="timed rounds (default: 3)")
    add("--package", type=Path, metavar="DIR", help="holds a built package, to use instead")
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory(prefix="patchfeed-compare-") as scratch:
            compare(options, Path(scratch))
    except (CompareError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"compare: {error}")


if __name__ == "__main__":
    main()
