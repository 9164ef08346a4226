#!/usr/bin/env python3
"""Compare the logits of `classify` with transformers', or with its own under --fast.

Against transformers, the exit status is 1 unless every picture has the same top class and every
logit is within 0.001.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Logits: TypeAlias = NDArray[np.float64]
TOLERANCE = 0.001


def classify(model: Path, pictures: Path, *flags: str) -> tuple[list[str], Logits]:
    manifest = Path(__file__).with_name("Cargo.toml")
    cargo = ["cargo", "run", "--release", "--manifest-path", str(manifest), "--bin", "classify"]
    command = [*cargo, "--", str(model), str(pictures), "--logits", *flags]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit("classify failed")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    return [row["key"] for row in rows], np.array([row["logits"] for row in rows])


def transformers_logits(model: Path, files: list[str]) -> Logits:
    import torch
    from transformers import AutoImageProcessor, AutoModelForImageClassification
    from transformers.image_utils import load_image

    processor = AutoImageProcessor.from_pretrained(model)
    network = AutoModelForImageClassification.from_pretrained(model)
    with torch.inference_mode():
        inputs = (processor(load_image(file), return_tensors="pt") for file in files)
        return np.array([network(**one).logits[0].tolist() for one in inputs])


def chances(logits: Logits) -> Logits:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("against", choices=("transformers", "fast"))
    parser.add_argument("model", type=Path, help="a ViT's folder")
    parser.add_argument("pictures", type=Path, help="a folder of pictures")
    args = parser.parse_args()

    files, ours = classify(args.model, args.pictures)
    if args.against == "fast":
        _, other = classify(args.model, args.pictures, "--fast")
    else:
        other = transformers_logits(args.model, files)

    same, gaps = ours.argmax(axis=1) == other.argmax(axis=1), np.abs(ours - other)
    for index in np.flatnonzero(~same):
        second, first = np.sort(chances(ours)[index])[-2:]
        print(f"another top class: {files[index]!r}, whose top two had {first:.1%}, {second:.1%}")
    print(f"same top class: {same.sum()} of {len(files)}")
    print(f"pictures with any change: {np.count_nonzero(gaps.max(axis=1))}")
    print(f"change in a logit: mean {gaps.mean():.2g}, largest {gaps.max():.2g}")
    print(f"largest change in a probability: {np.abs(chances(ours) - chances(other)).max():.2g}")
    return int(args.against == "transformers" and not (same.all() and gaps.max() <= TOLERANCE))


if __name__ == "__main__":
    sys.exit(main())
