"""Time every format, size, kind of dataset and host beside the fastest peer. The worst come first.

The photos of the first folder are saved again in each form, and every folder is also timed as it
is. Each side has one worker and makes tensors of the same size, and all of its CPU time counts.
The command's `bench` is the crate's loader and nothing more, so it stands for Rust too.
"""

import argparse
import json
import subprocess
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import install
import report
from compare import count, find_folders, run, some_of
from measure import say
from runners import Command, CompareError, Server, listing

HOSTS = ("command", "Python", "Node", "Chromium")
PEERS = ("Pillow", "torchcodec", "OpenCV", "DALI")
PACKAGES = {"torch", "torchvision", "torchcodec", "opencv-python-headless", "pyarrow"}
DALI = {"nvidia-dali-cuda120", "nvidia-nvimgcodec-cu12"}
TASKS: dict[str, dict[str, Any]] = {
    "own size": {"recipe": {"image_processor_type": "ViTImageProcessor", "do_resize": False}},
    "centre crop": {"recipe": "clip"},
    "training crop": {"recipe": "vit", "random_crop": 0.08},
    "jtp3": {"recipe": "jtp3"},
}
KINDS = ("loose", "parquet", "zip", "tar")
FORMATS = ["JPEG", "progressive JPEG", "PNG", "lossy WebP", "lossless WebP", "GIF", "BMP"]
FORMATS += ["LZW TIFF", "deflate TIFF", "AVIF", "JPEG 2000"]
# A picture, a kind of dataset, its rows and a task.
MADE = [
    *(("32x32 PNG", kind, 4096, "own size") for kind in KINDS),
    ("32x32 JPEG", "parquet", 4096, "own size"),
    ("ImageNet-like JPEG", "loose", 128, "centre crop"),
    *(("ImageNet-like JPEG", kind, 128, "training crop") for kind in KINDS),
    *((f"800x600 {name}", "loose", 16, "centre crop") for name in FORMATS),
    *((f"4000x3000 {name}", "loose", 2, "centre crop") for name in ("JPEG", "PNG", "lossy WebP")),
]
Request = dict[str, Any]
Side = Callable[[Request], Any]


@dataclass
class Case:
    name: str
    task: str
    rows: int
    paths: list[str]


def cases(options: argparse.Namespace, scratch: Path) -> list[Case]:
    def is_wanted(name: str) -> bool:
        return not options.row or any(text in name for text in options.row)

    folders, files = find_folders(options.folders, 100), options.files or scratch
    made = {f"{it[0]}, {it[1]}, {it[3]}": it for it in MADE}
    places = {
        name: "-".join(it[:2]).replace(" ", "-") for name, it in made.items() if is_wanted(name)
    }
    files.mkdir(exist_ok=True)
    writer = (install.PYTHON, "-B", install.HERE / "wide_files.py", files, *folders[0].paths)
    wanted = json.dumps({place: made[name][:3] for name, place in places.items()})
    subprocess.run(writer, input=wanted, text=True, check=True)

    found = []
    for name, place in places.items():
        paths = sorted(str(it.absolute()) for it in (files / place).rglob("*") if it.is_file())
        found.append(Case(name, made[name][3], made[name][2], paths))
    given = (
        Case(f"{report.plain(it.name)}, jtp3", "jtp3", len(it.paths), it.paths) for it in folders
    )
    return found + [case for case in given if is_wanted(case.name)]


def of_command(command: Command) -> Side:
    def ask(request: Request) -> Any:
        with listing(request["paths"]) as inputs:
            options = dict(request["options"])
            if not isinstance(options["recipe"], str):
                (config := inputs.with_name("config.json")).write_text(
                    json.dumps(options["recipe"])
                )
                options["recipe"] = config
            flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
            names = request["paths"] if len(request["paths"]) == 1 else [f"@{inputs}"]
            # A new process has no memory yet, so it has a few epochs.
            done = command.bench(*names, *flags, "--rounds=4", workers=1)
        if done["failed"]:
            raise CompareError(f"the command cannot load all of {request['paths'][0]}")
        return {"seconds": done["cpu_ms_per_image"] * done["images"] / 4000}

    return ask


def start(options: argparse.Namespace, scratch: Path, servers: ExitStack) -> dict[str, Side]:
    sides: dict[str, Side] = {}
    if "Python" in options.hosts:
        install.python_package(options.wheel, scratch)
    if "command" in options.hosts:
        sides["command"] = of_command(Command((options.bin or install.command()).absolute()))
    for name in (*options.hosts, *options.peers):
        program: tuple[str | Path, ...] = (
            install.PYTHON,
            "-B",
            install.HERE / "wide_side.py",
            name,
        )
        if name in ("Node", "Chromium"):
            options.package = (options.package or install.package()).absolute()
            program = ("node", install.ROOT / "benches/js/epochs.js", name, options.package)
        if name != "command":
            sides[name] = servers.enter_context(closing(Server(name, *program))).ask
    return sides


def measure(case: Case, sides: Mapping[str, Side], rounds: int) -> dict[str, float]:
    """Each side's best CPU milliseconds for a picture. They take turns, after a first round."""
    say(case.name)
    request = {"task": case.task, "options": TASKS[case.task], "paths": case.paths}
    first = {name: answer for name, side in sides.items() if (answer := side(request))}
    if len({answer["elements"] for answer in first.values() if "elements" in answer}) > 1:
        raise CompareError(f"the sides' tensors for {case.name} differ in size: {first}")
    passes = [{name: sides[name](request) for name in first} for _ in range(rounds)]
    seconds = {name: min(it[name]["seconds"] for it in passes) for name in first}
    if "Python" in first:
        seconds["consumer"] = min(it["Python"]["own_seconds"] for it in passes)
    return {name: 1000 * value / case.rows for name, value in seconds.items()}


def row(name: str, ms: Mapping[str, float], hosts: list[str]) -> tuple[list[float], str]:
    """Its ratios, and its line."""
    peer = min((it for it in PEERS if it in ms), key=ms.__getitem__, default=None)
    if not peer:
        raise CompareError(f"none of the peers reads {name}")
    ratios = [ms[peer] / ms[host] for host in hosts]
    cells = [f"{it:.1f}" if it >= 1 else f"**{it:.2f}**" for it in ratios]
    cells[0] += f" ({ms[hosts[0]]:.3g})"
    return ratios, f"| {name} | {peer} {ms[peer]:.3g} | {' | '.join(cells)} |"


def compare(options: argparse.Namespace, scratch: Path) -> None:
    versions = install.peers(PACKAGES | (DALI if "DALI" in options.peers else set()))
    found, hosts = cases(options, scratch), options.hosts
    with ExitStack() as servers:
        sides = start(options, scratch, servers)
        times = {case.name: measure(case, sides, options.rounds) for case in found}
    print(f"| CPU ms for a picture, and that over ours | fastest peer | {' | '.join(hosts)} |")
    print(f"|---|--:|{'--:|' * len(hosts)}")
    for _, line in sorted(row(name, ms, hosts) for name, ms in times.items()):
        print(line)
    if serial := {
        name: ms["consumer"] for name, ms in times.items() if "32x32" in name and "consumer" in ms
    }:
        print(
            f"\nThe consumer takes up to {1000 * max(serial.values()):.1f} µs for a tiny picture."
        )
    print(f"\nBest of {options.rounds}, on {report.hardware()}.")
    print(report.versions_line(versions))


def main() -> None:
    parser = argparse.ArgumentParser("scripts/compare --wide", description=__doc__)
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER")
    add(
        "--hosts",
        type=some_of(HOSTS),
        default=list(HOSTS),
        metavar="A,B",
        help=f"of {', '.join(HOSTS)}; the first orders the rows",
    )
    add(
        "--peers",
        type=some_of(PEERS),
        default=list(PEERS),
        metavar="A,B",
        help=f"of {', '.join(PEERS)}",
    )
    add("--row", action="append", metavar="TEXT", help="only the rows with this in their name")
    add("--rounds", type=count, default=3, metavar="N", help="timed rounds (default: 3)")
    add(
        "--files",
        type=Path,
        metavar="DIR",
        help="keep the files that it makes here, for later runs",
    )
    add("--bin", type=Path, metavar="FILE", help="a command to use, instead of building it")
    add("--wheel", type=Path, metavar="DIR", help="holds a built Python package, likewise")
    add("--package", type=Path, metavar="DIR", help="a built npm package, likewise")
    run(compare, parser.parse_args())


if __name__ == "__main__":
    main()
