"""Writes the inputs of wide.py from any photos: `wide_files.py OUT PHOTO...`.

JSON on its input gives each folder's picture, kind of dataset and number of rows.
"""

import io
import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

import dataset_files
import imagenet_like
from PIL import Image, ImageOps

# Each format's extension, and how Pillow saves it.
FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    "JPEG": ("jpg", {"quality": 85}),
    "progressive JPEG": ("jpg", {"quality": 85, "progressive": True}),
    "PNG": ("png", {}),
    "lossy WebP": ("webp", {"quality": 80}),
    "lossless WebP": ("webp", {"lossless": True}),
    "GIF": ("gif", {}),
    "BMP": ("bmp", {}),
    "LZW TIFF": ("tif", {"compression": "tiff_lzw"}),
    "deflate TIFF": ("tif", {"compression": "tiff_adobe_deflate"}),
    "AVIF": ("avif", {}),
    "JPEG 2000": ("jp2", {"irreversible": True, "quality_layers": [10], "mct": 1}),
}


@cache
def encoded(photo: str, size: tuple[int, int], kind: str) -> bytes:
    (extension, options), file = FORMATS[kind], io.BytesIO()
    with Image.open(photo) as whole:
        whole.draft("RGB", size)
        picture = ImageOps.fit(whole.convert("RGB"), size, Image.Resampling.LANCZOS)
    picture.info.clear()
    picture.save(file, Image.registered_extensions()[f".{extension}"], **options)
    return file.getvalue()


def write(folder: Path, picture: str, kind: str, count: int, photos: list[str]) -> None:
    size, _, name = picture.partition(" ")
    if size == "ImageNet-like":
        if not (originals := folder.with_name("imagenet")).exists():
            imagenet_like.write(originals, count, photos)
        files = [path.read_bytes() for path in sorted(originals.iterdir())]
    else:
        width, height = map(int, size.split("x"))
        spread = photos[:: max(1, len(photos) // count)][:count]
        files = [encoded(photo, (width, height), name) for photo in spread]
    rows = [
        dataset_files.Row(
            f"{n:06}", n % dataset_files.CLASSES, files[n % len(files)], FORMATS[name][0]
        )
        for n in range(count)
    ]
    folder.mkdir()
    dataset_files.WRITERS[kind](folder / f"0.{kind}", rows)


if __name__ == "__main__":
    for name, (picture, kind, count) in json.load(sys.stdin).items():
        if not (folder := Path(sys.argv[1], name)).exists():
            write(folder, picture, kind, count, sys.argv[2:])
