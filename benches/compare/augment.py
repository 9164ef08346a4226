"""Time the standard training recipes beside their own libraries and DALI on the CPU.

The photos of a folder are saved again as ImageNet's are, at 500 x 375. Each side is a process with
one worker, which makes batches of floats from the files. All of its CPU time counts.
"""

import argparse
from contextlib import ExitStack, closing
from pathlib import Path

import install
import report
from compare import count, find_pictures, run
from runners import BATCH_SIZE, CompareError, Server

RECIPES = ("timm", "deit", "deit3", "mae", "trivial", "dino")
SIDES = ("patchfeed", "Python", "DALI")
PEERS = {"torch", "torchvision", "timm", "nvidia-dali-cuda120", "nvidia-nvimgcodec-cu12"}


def row(recipe: str, sides: dict[str, Server], rounds: int) -> str:
    """The sides take turns, and each one's best round counts. The first only warms them up."""
    passes = [{name: side.ask(recipe) for name, side in sides.items()} for _ in range(rounds + 1)]
    if len({found["elements"] for found in passes[0].values() if found}) != 1:
        raise CompareError(f"the sides' tensors for {recipe} differ in size: {passes[0]}")
    ms = {name: min(it[name]["ms"] for it in passes[1:]) for name in sides if passes[0][name]}
    own = ms["patchfeed"]
    cells = (
        f"{ms[name]:.2f} | {ms[name] / own:.1f}" if name in ms else " | " for name in SIDES[1:]
    )
    return f"| `{recipe}` | {own:.2f} | {' | '.join(cells)} |"


def compare(options: argparse.Namespace, scratch: Path) -> None:
    versions = install.peers(PEERS)
    install.python_package(options.package, scratch)
    folder, images = scratch / "pictures", options.batches * BATCH_SIZE
    photos = find_pictures(options.folder, images)
    install.run(install.PYTHON, install.HERE / "imagenet_like.py", folder, str(images), *photos)
    program = (install.PYTHON, "-B", install.HERE / "augment_side.py")
    with ExitStack() as stack:
        sides = {it: stack.enter_context(closing(Server(it, *program, it, folder))) for it in SIDES}
        print("| recipe | patchfeed, ms | Python, ms | over ours | DALI, ms | over ours |")
        print("|---|--:|--:|--:|--:|--:|")
        for recipe in options.recipes:
            print(row(recipe, sides, options.rounds), flush=True)
    print(f"\nCPU time for each of {images} pictures, on {report.hardware()}.")
    print(report.versions_line(versions))


def main() -> None:
    parser = argparse.ArgumentParser("scripts/compare --augment", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER")
    add("--recipes", nargs="+", choices=RECIPES, default=RECIPES)
    add("--batches", type=count, default=8, metavar="N", help="in an epoch (default: 8)")
    add("--rounds", type=count, default=3, metavar="N", help="timed rounds (default: 3)")
    add("--package", type=Path, metavar="DIR", help="holds a built package, to use instead")
    run(compare, parser.parse_args())


if __name__ == "__main__":
    main()
