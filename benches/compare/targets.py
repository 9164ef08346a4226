"""Time detection and segmentation epochs beside torchvision's v2 and the model's processor.

The photos of a folder are saved again at COCO's 640 x 480, with seven boxes and a mask each. Each
side is a process with one worker, which crops and flips them at random and makes the model's inputs
and targets from the files. All of its CPU time counts.
"""

import argparse
from contextlib import ExitStack, closing
from pathlib import Path

import install
import report
from compare import count, find_pictures, run
from runners import CompareError, Server

MODELS = ("Detr", "RTDetr", "Segformer", "Mask2Former")
SIDES = ("patchfeed", "Python")


def row(model: str, sides: dict[str, Server], rounds: int) -> str:
    """The sides take turns, and each one's best round counts. The first only warms them up."""
    passes = [[side.ask(model) for side in sides.values()] for _ in range(rounds + 1)]
    if passes[0][0]["plain"] != passes[0][1]["plain"]:
        raise CompareError(f"without augmentation, the sides' tensors for {model} differ")
    ours, theirs = (min(it[side]["ms"] for it in passes[1:]) for side in (0, 1))
    return f"| {model} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |"


def compare(options: argparse.Namespace, scratch: Path) -> None:
    versions = install.peers({"torch", "torchvision", "transformers"})
    install.python_package(options.package, scratch)
    program = (install.PYTHON, "-B", install.HERE / "targets_side.py")
    photos, folder = find_pictures(options.folder, options.images), scratch / "dataset"
    install.run(*program, "write", folder, str(options.images), *photos)
    with ExitStack() as stack:
        sides = {it: stack.enter_context(closing(Server(it, *program, it, folder))) for it in SIDES}
        print("| model | patchfeed, ms | torchvision and transformers, ms | over ours |")
        print("|---|--:|--:|--:|")
        for model in options.models:
            print(row(model, sides, options.rounds), flush=True)
    print(f"\nCPU time for each of {options.images} pictures, on {report.hardware()}.")
    print(report.versions_line(versions))


def main() -> None:
    parser = argparse.ArgumentParser("scripts/compare --targets", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER")
    add("--models", nargs="+", choices=MODELS, default=MODELS)
    add("--images", type=count, default=128, metavar="N", help="in an epoch (default: 128)")
    add("--rounds", type=count, default=3, metavar="N", help="timed rounds (default: 3)")
    add("--package", type=Path, metavar="DIR", help="holds a built package, to use instead")
    run(compare, parser.parse_args())


if __name__ == "__main__":
    main()
