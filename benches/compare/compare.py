"""Time patchfeed beside its peers, on folders of JPEG, PNG and WebP files.

It installs the peers, builds patchfeed, and prints tables in Markdown. Run it on an idle machine.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from pathlib import Path

import install
import measure
import report
from contenders import (
    EXACT,
    FAST,
    FLOOR,
    OPTIONS,
    PEERS,
    SMALL_PEERS,
    WASM_EXACT,
    WASM_FAST,
    Contender,
)
from measure import Folder
from runners import Command, CompareError, Runner, Server

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
PARTS = ("wasm", "scaling", "memory", "epoch", "disk", "224", "rust", "latency")
# The runs on two workers are long, and so steadier.
MAX_LONG_ROUNDS = 3


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = list(dict.fromkeys(text.replace(",", " ").split()))
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(known)}")
        return names

    return parse


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/compare", description=__doc__)
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER")
    add(
        "--peers",
        type=some_of(PEERS),
        default=list(PEERS),
        metavar="A,B",
        help=f"which peers to run (default: {', '.join(PEERS)})",
    )
    add(
        "--skip",
        type=some_of(PARTS),
        default=[],
        metavar="A,B",
        help=f"parts to leave out: {', '.join(PARTS)}; epoch also needs the peer torchvision, and "
        "rust is the crates of the part 224, which take minutes to build",
    )
    add("--rounds", type=count, default=3, metavar="N", help="timed rounds (default: 3)")
    add(
        "--max-files",
        type=count,
        default=100,
        metavar="N",
        help="take this many, evenly spread, from a larger folder (default: 100)",
    )
    add(
        "--write",
        type=Path,
        metavar="PAGE",
        help=f"also put the tables in this Markdown file, between {report.START} and "
        f"{report.END}, and a chart beside it",
    )
    add(
        "--bin",
        type=Path,
        metavar="FILE",
        help="a patchfeed command to use, instead of building it",
    )
    add("--package", type=Path, metavar="DIR", help="a built npm package to use, likewise")
    return parser.parse_args()


def find_pictures(root: Path, max_files: int) -> list[str]:
    if not root.is_dir():
        raise CompareError(f"{root} is not a folder")
    paths = sorted(
        str(path.absolute())
        for path in root.rglob("*")
        if path.suffix.lower() in SUFFIXES
        # The paths travel as lines of text.
        and str(path).isprintable()
        and not any(part.startswith(".") for part in path.relative_to(root).parts)
        and path.is_file()
    )
    if not paths:
        raise CompareError(f"{root} holds no JPEG, PNG or WebP file")
    taken = min(len(paths), max_files)
    return [paths[index * len(paths) // taken] for index in range(taken)]


def find_folders(roots: list[Path], max_files: int) -> list[Folder]:
    """Each is named by as little of its path as tells it from the others."""
    found = {root.resolve(): find_pictures(root, max_files) for root in roots}
    common = os.path.commonpath([root.parent for root in found])
    return [Folder(str(root.relative_to(common)), paths) for root, paths in found.items()]


def compare(options: argparse.Namespace) -> None:
    folders = find_folders(options.folders, options.max_files)
    if options.write:
        report.around_markers(options.write)
    peers = [PEERS[name] for name in options.peers]
    wasm = [] if "wasm" in options.skip else [WASM_EXACT, WASM_FAST]
    skipped_hosts = {"rust"} & {*options.skip} | (set() if wasm else {"node", "chromium"})
    small = [
        who for who in SMALL_PEERS if "224" not in options.skip and who.host not in skipped_hosts
    ]
    versions = install.peers({name for peer in [*peers, *small] for name in peer.packages})
    versions["Python"] = platform.python_version()
    if any(who.host == "node" for who in [*wasm, *peers]):
        versions["Node"] = subprocess.check_output(["node", "--version"], text=True).strip("v\n")
    command = Command((options.bin or install.command()).absolute())
    package = (options.package or install.package()).absolute() if wasm else ""

    programs: dict[str, tuple[str | Path, ...]] = {
        "python": (install.PYTHON, install.HERE / "python_loaders.py"),
        "node": ("node", install.HERE / "node_loaders.js"),
        "chromium": ("node", install.ROOT / "benches" / "js" / "contender.js"),
        "rust": (install.rust_peers(),) if any(who.host == "rust" for who in small) else (),
    }
    flags = {EXACT: (), FAST: ("--fast",), **OPTIONS}

    def start(who: Contender, servers: ExitStack) -> Runner:
        if who.host == "command":
            return command.runner(*flags[who])
        server = Server(who.name, *programs[who.host], who.name, package, install.LARGE_PEERS)
        return servers.enter_context(closing(server)).run

    with ExitStack() as servers:
        runners = {who: start(who, servers) for who in [EXACT, FAST, *wasm, *peers, FLOOR]}
        for folder in folders:
            measure.warm_up(folder, runners)
            folder.cpu_ms = measure.cpu_times(folder, runners, options.rounds)
    with ExitStack() as servers:
        both_sides = dict.fromkeys([*(SMALL_PEERS[peer] for peer in small), *small])
        runners = {who: start(who, servers) for who in both_sides}
        for folder in folders if small else []:
            # A file that one of these cannot load must still count in the other tables.
            same = Folder(folder.name, folder.paths)
            measure.warm_up(same, runners)
            folder.small_ms = measure.cpu_times(same, runners, options.rounds)

    # Those servers have ended: they would share library pages with the ones measured for memory.
    long_rounds = min(options.rounds, MAX_LONG_ROUNDS)
    for folder in folders:
        if "scaling" not in options.skip:
            measure.scaling(folder, command, long_rounds)
        if "memory" not in options.skip:
            measure.growth(folder, command)
        if "epoch" not in options.skip and "torchvision" in options.peers:
            measure.epoch(folder, command, long_rounds)
        if "latency" not in options.skip:
            measure.latency(folder, command, options.rounds)
        if "disk" not in options.skip:
            measure.disk(folder, command, options.rounds)

    results = report.markdown(folders, options.rounds, versions)
    print(results, end="")
    if options.write:
        report.write(options.write, folders, results)


def run(program: Callable[[argparse.Namespace, Path], None], options: argparse.Namespace) -> None:
    """Gives a comparison a temporary folder, and ends with a message if it cannot go on."""
    try:
        with tempfile.TemporaryDirectory(prefix="patchfeed-compare-") as scratch:
            program(options, Path(scratch))
    except (CompareError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"compare: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    run(lambda options, _: compare(options), parse_options())
