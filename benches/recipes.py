#!/usr/bin/env python3
"""Time each recipe against its Python processor: CPU time from file to tensors, on one thread.

transformers is timed both ways that it loads a file (through Pillow, and by itself from a path),
on its default backend, and the faster one counts.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from timm.data import create_transform
from timm.data.naflex_dataset import NaFlexCollator
from transformers.image_utils import load_image

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
TRANSFORMERS: dict[str, tuple[str, dict[str, Any]]] = {
    "siglip2": ("Siglip2", {}),
    "qwen2-vl": ("Qwen2VL", {}),
    "vit": ("ViT", {}),
    "clip": ("CLIP", {}),
    "dinov2": ("Bit", {"size": {"shortest_edge": 256}, **IMAGENET}),
}
RECIPES = [*TRANSFORMERS, "timm-naflex"]
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}


def transformers_processor(recipe: str, backend: str = "") -> Any:
    """The processor that a recipe stands for. `backend` is "Pil", or "" for the default."""
    family, options = TRANSFORMERS[recipe]
    return getattr(transformers, f"{family}ImageProcessor{backend}")(**options)


def timm_processor(**options: Any) -> Callable[[Sequence[Image.Image]], Any]:
    """timm's NaFlex transform and collator, with NaFlexViT's settings."""
    half = (0.5, 0.5, 0.5)
    options = {"interpolation": "bicubic", "mean": half, "std": half, "max_seq_len": 576} | options
    transform = create_transform(naflex=True, patchify=True, **options)
    collate = NaFlexCollator(options["max_seq_len"])
    return lambda images: collate([(transform(image.convert("RGB")), 0) for image in images])[0]


def python_routes(recipe: str) -> list[Callable[[str], Any]]:
    if recipe not in TRANSFORMERS:
        timm = timm_processor()
        return [lambda file: timm([Image.open(file)])]
    processor = transformers_processor(recipe)
    return [
        lambda file: processor(load_image(file), return_tensors="pt"),
        lambda file: processor(file, return_tensors="pt"),
    ]


def python_ms(route: Callable[[str], Any], files: list[str]) -> float:
    start = time.process_time()
    for file in files:
        route(file)
    return (time.process_time() - start) * 1000 / len(files)


def patchfeed_ms(binary: Path, recipe: str, files: list[str]) -> float:
    resampler = "torchvision" if recipe in TRANSFORMERS else "pillow"
    options = ["--recipe", recipe, "--resampler", resampler, "--workers", "1", "--batch-size", "1"]
    command = [str(binary), "bench", *files, *options, "--json"]
    line = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return float(json.loads(line)["cpu_ms_per_image"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--bin", type=Path, default=Path("target/release/patchfeed"))
    parser.add_argument("--recipe", action="append", choices=RECIPES, help="default: all")
    parser.add_argument("--rounds", type=int, default=3, help="the best one counts (default: 3)")
    args = parser.parse_args()
    if not args.bin.is_file():
        parser.error(f"{args.bin} is missing; run cargo build --release")
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()

    print("| folder | recipe | Python, ms | patchfeed, ms | ratio |\n|---|---|--:|--:|--:|")
    for folder in args.folders:
        files = sorted(str(path) for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
        if not files:
            parser.error(f"{folder} has no JPEG, PNG or WebP files")
        for recipe in args.recipe or RECIPES:
            routes = python_routes(recipe)
            for route in routes:
                route(files[0])
            theirs = ours = float("inf")
            for _ in range(args.rounds):
                theirs = min(theirs, *(python_ms(route, files) for route in routes))
                ours = min(ours, patchfeed_ms(args.bin, recipe, files))
            row = f"| {folder.name} | {recipe} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.1f} |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
