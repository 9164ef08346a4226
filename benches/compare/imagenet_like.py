"""Writes JPEGs like ImageNet's from any photos: `imagenet_like.py FOLDER COUNT PHOTO...`."""

import random
import sys
from pathlib import Path

from PIL import Image, ImageOps

SIZES = [(500, 375)] * 3 + [(375, 500)]
FULL_CHROMA = 0.8


def write(folder: Path, count: int, photos: list[str]) -> None:
    draw, pictures = random.Random(0), {}
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        photo = photos[number % len(photos)]
        if photo not in pictures:
            whole = Image.open(photo).convert("RGB")
            pictures[photo] = ImageOps.fit(whole, draw.choice(SIZES), Image.Resampling.LANCZOS)
        chroma = "4:4:4" if draw.random() < FULL_CHROMA else "4:2:0"
        path = folder / f"{number:05}.jpg"
        pictures[photo].save(path, quality=draw.randint(85, 96), subsampling=chroma)


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
