#!/usr/bin/env python3
"""Time each family against its Python: CPU time from file to tensors, on one thread.

A family is an image processor class at its defaults, or one of the checkpoints below. transformers
is timed both ways that it loads a file (through Pillow, and by itself from a path), on its default
backend, and the faster one counts.
"""

import argparse
import json
import math
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image

sys.path.insert(0, str(Path(__file__).parent.parent / "scripts"))
from families import SUFFIX, Json, classes, defaults, kinds, of, reference

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}
# Python is timed in a warm process. The command starts cold, and pays once for its buffers' pages,
# so it goes through a short list until it has loaded this many.
WARM_PICTURES = 48
HALF = {"mean": [0.5] * 3, "std": [0.5] * 3, "interpolation": "bicubic"}
# Checkpoints that do other work than their class does by default.
CHECKPOINTS: dict[str, Json] = {
    "timm": {"architecture": "resnet50", "pretrained_cfg": {"crop_pct": 0.95}},
    "timm-naflex": {"architecture": "naflexvit_base_patch16_gap", "pretrained_cfg": HALF},
    "open_clip": {
        "model_cfg": {"vision_cfg": {"image_size": 224}},
        "preprocess_cfg": {"resize_mode": "shortest", **HALF},
    },
    "DINOv2": of("Bit", size=256),
    "Depth Anything": of("DPT", size=518, keep_aspect_ratio=True, ensure_multiple_of=14),
    "EfficientNet-B0": of("EfficientNet", size=224, resample=0),
    "Gemma 3": of("Gemma3", size=896),
    "InternVL": of("GotOcr2", size=448, crop_to_patches=True),
    "Llama 3.2": of("Mllama", size=560),
    "Qwen2.5-VL": of("Qwen2VL", max_pixels=12845056),
    "SmolVLM2": of("SmolVLM", size={"longest_edge": 2048}, max_image_size={"longest_edge": 512}),
}


def families() -> dict[str, Json]:
    """Of the classes that differ only in their statistics, the first stands for all."""
    distinct: dict[str, str] = {}
    for stem, kind in kinds().items():
        if kind != "timm":
            work = defaults(classes()[stem]) | {"image_mean": None, "image_std": None}
            distinct.setdefault(f"{kind} {work}", stem)
    return {stem: of(stem) for stem in distinct.values()} | CHECKPOINTS


def python_routes(config: Json, file: str) -> list[Callable[[str], Any]]:
    """The ways that Python takes a file. Not every class takes a path."""
    opened = reference(config)
    routes: list[Callable[[str], Any]] = [lambda file: opened([Image.open(file)])]
    routes[0](file)
    if name := config.get("image_processor_type"):
        processor = classes()[name.removesuffix(SUFFIX)].from_dict(config)
        try:
            processor(file, return_tensors="pt")
        except (TypeError, ValueError, ImportError):
            return routes
        routes.append(lambda file: processor(file, return_tensors="pt"))
    return routes


def python_ms(route: Callable[[str], Any], files: list[str]) -> float:
    start = time.process_time()
    for file in files:
        route(file)
    return (time.process_time() - start) * 1000 / len(files)


def patchfeed_ms(binary: Path, config: Json, files: list[str]) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as recipe:
        json.dump(config, recipe)
        recipe.flush()
        options = ["--recipe", recipe.name, "--workers", "1", "--batch-size", "1", "--json"]
        passes = math.ceil(WARM_PICTURES / len(files))
        command = [str(binary), "bench", *files, *options, "--rounds", str(passes)]
        line = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return float(json.loads(line)["cpu_ms_per_image"])


def compare(binary: Path, config: Json, files: list[str], rounds: int) -> tuple[float, float]:
    routes = python_routes(config, files[0])
    theirs = ours = float("inf")
    for _ in range(rounds):
        theirs = min(theirs, *(python_ms(route, files) for route in routes))
        ours = min(ours, patchfeed_ms(binary, config, files))
    return theirs, ours


def pictures(folder: Path) -> list[str]:
    return sorted(str(path) for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)


def processor_name() -> str:
    about = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", about.read_text() if about.exists() else "")
    return name[1] if name else platform.processor()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--bin", type=Path, default=Path("target/release/patchfeed"))
    parser.add_argument("--family", action="append", choices=families(), help="default: all")
    parser.add_argument("--rounds", type=int, default=3, help="the best one counts (default: 3)")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth file")
    args = parser.parse_args()
    if not args.bin.is_file():
        parser.error(f"{args.bin} is missing; run cargo build --release")
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    chosen = {
        name: config for name, config in families().items() if name in (args.family or [name])
    }

    folders = {folder.name: pictures(folder)[:: args.every] for folder in args.folders}
    if not all(folders.values()):
        parser.error("each folder needs JPEG, PNG or WebP files")

    inputs = " and ".join(f"{len(files)} files in {name}" for name, files in folders.items())
    heads = "".join(f" {name}: Python, ms | patchfeed, ms | ratio |" for name in folders)
    lines = [f"On {processor_name()}, over {inputs}:", ""]
    print(*lines, f"| family |{heads}", "|---|" + "--:|" * 3 * len(folders), sep="\n")
    for name, config in chosen.items():
        cells = []
        for files in folders.values():
            theirs, ours = compare(args.bin, config, files, args.rounds)
            cells.append(f"{theirs:.1f} | {ours:.1f} | {theirs / ours:.1f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
