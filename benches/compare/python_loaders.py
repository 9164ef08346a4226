"""The Python peers. `python_loaders.py NAME` serves one, as runners.py describes.

Each reads a file, decodes it, turns it upright, resizes it to the grid of the recipe jtp3, and
returns that grid's patches, padded to the budget. Those named for clip or a crop return 224 x 224
floats instead.
"""

import io
import json
import math
import os
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps

SIDE = 16
BUDGET = 1024

Size = tuple[int, int]
Bytes: TypeAlias = NDArray[np.uint8]
Load = Callable[[str], Bytes]


def fit(width: int, height: int) -> Size:
    """The size that jtp3 gives an upright picture."""

    def patches_along(length: int, scale: float) -> int:
        return min(math.ceil(length * scale / SIDE), max(1, length // SIDE))

    def count(scale: float) -> int:
        return patches_along(width, scale) * patches_along(height, scale)

    fits, too_large = (1.0 if count(1.0) <= BUDGET else 1e-5), 1.0
    while too_large - fits >= 1e-5 and count(fits) < BUDGET:
        scale = (fits + too_large) / 2
        fits, too_large = (scale, too_large) if count(scale) <= BUDGET else (fits, scale)
    return SIDE * patches_along(width, fits), SIDE * patches_along(height, fits)


def cut(picture: Bytes) -> Bytes:
    """The padded patches of a picture whose first three channels are RGB."""
    grid = (len(picture) // SIDE, picture.shape[1] // SIDE)
    padded = np.zeros((BUDGET, SIDE, SIDE, 3), np.uint8)
    used = padded[: math.prod(grid)].reshape(*grid, SIDE, SIDE, 3)
    np.copyto(
        used, picture[..., :3].reshape(grid[0], SIDE, grid[1], SIDE, 3).transpose(0, 2, 1, 3, 4)
    )
    return padded.reshape(BUDGET, -1)


def plan(header: Image.Image) -> tuple[Size, Size]:
    """The target size of an unread picture: upright, and as stored."""
    step = -1 if header.getexif().get(ExifTags.Base.Orientation, 1) in range(5, 9) else 1
    upright = fit(*header.size[::step])
    first, second = upright[::step]
    return upright, (first, second)


def pillow(*, exact: bool) -> Load:
    """The pipeline that patchfeed equals; or else Pillow at its fastest."""
    srgb = ImageCms.createProfile("sRGB")

    def convert_profile(picture: Image.Image, mode: str) -> Image.Image:
        profile = picture.info.get("icc_profile")
        if not profile:
            return picture
        if picture.mode == "P":
            picture = picture.convert(mode)
        with suppress(ImageCms.PyCMSError, OSError):
            transform = ImageCms.buildTransform(
                io.BytesIO(profile),
                srgb,
                picture.mode,
                mode,
                ImageCms.Intent.RELATIVE_COLORIMETRIC,
                ImageCms.Flags.BLACKPOINTCOMPENSATION | ImageCms.Flags.HIGHRESPRECALC,
            )
            return transform.apply(picture, picture if picture.mode == mode else None)
        return picture

    def load(path: str) -> Bytes:
        picture: Image.Image
        with Image.open(path) as picture:
            size, stored_size = plan(picture)
            if not exact:
                picture.draft(None, stored_size)
            ImageOps.exif_transpose(picture, in_place=True)
            mode = "RGBA" if picture.has_transparency_data else "RGB"
            if exact:
                picture = convert_profile(picture, mode)
            if picture.mode != mode:
                picture = picture.convert(mode)
            if mode == "RGBA":
                picture = picture.convert("RGBa")
            if picture.size != size:
                picture = picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
            return cut(np.asarray(picture))

    return load


def torchvision_task(task: str) -> Callable[[Any], Any]:
    """From a decoded tensor to the model's."""
    import torch
    from torchvision.transforms import v2

    def patches(planes: Any) -> Bytes:
        size = fit(width=planes.shape[-1], height=planes.shape[-2])
        planes = v2.functional.resize(planes, size[::-1], v2.InterpolationMode.LANCZOS)
        return cut(planes.movedim(0, -1).numpy())

    sizing = {
        "own size": [],
        "centre crop": [v2.Resize(224, v2.InterpolationMode.BICUBIC), v2.CenterCrop(224)],
        "training crop": [v2.RandomResizedCrop(224)],
    }
    floats = [v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5] * 3, [0.5] * 3, True)]
    return patches if task == "jtp3" else v2.Compose([*sizing[task], *floats])


def torchvision(task: str = "jtp3") -> Callable[[str | bytes], Any]:
    """It takes a file's path, or its bytes."""
    import torch
    from torchvision.io import decode_image

    finish = torchvision_task(task)

    def load(file: str | bytes) -> Any:
        if task == "training crop":
            # Or else a file's best round would be its smallest crop.
            torch.default_generator.manual_seed(zlib.crc32(os.fsencode(file)))
        data = file if isinstance(file, str) else torch.asarray(bytearray(file), dtype=torch.uint8)
        return finish(decode_image(data, mode="RGB", apply_exif_orientation=True))

    return load


def opencv() -> Load:
    import cv2

    cv2.setNumThreads(1)

    def load(path: str) -> Bytes:
        flag, size = cv2.IMREAD_COLOR, None
        if path.lower().endswith((".jpg", ".jpeg")):
            # OpenCV must be told the scale, and has no call that reads only the size.
            with Image.open(path) as header:
                size, (width, height) = plan(header)
                for scale in (2, 4, 8):
                    if header.width >= scale * width and header.height >= scale * height:
                        flag = getattr(cv2, f"IMREAD_REDUCED_COLOR_{scale}")
        bgr = cv2.imread(path, flag)
        if bgr is None:
            raise OSError("OpenCV does not decode it")
        bgr = cv2.resize(bgr, size or fit(*bgr.shape[1::-1]), interpolation=cv2.INTER_AREA)
        return cut(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))

    return load


def vips(*, icc: bool) -> Load:
    import pyvips

    # A later round must not find an earlier one's results.
    pyvips.cache_set_max(0)

    def load(path: str) -> Bytes:
        header = pyvips.Image.new_from_file(path)
        is_turned = header.get_typeof("orientation") != 0 and header.get("orientation") > 4
        width, height = fit(*(header.width, header.height)[:: -1 if is_turned else 1])
        options: dict[str, int | str] = {"height": height, "size": "force"}
        if icc and header.get_typeof("icc-profile-data") != 0:
            options["export_profile"] = "srgb"
        small = pyvips.Image.thumbnail(path, width, **options)
        return cut((small if small.bands >= 3 else small.colourspace("srgb")).numpy())

    return load


def floor(path: str) -> None:
    """Decode a JPEG at 1/8 scale with Pillow's libjpeg-turbo: little but its entropy decoding."""
    with Image.open(path) as picture:
        if picture.draft(None, (1, 1)):
            picture.load()


LOADERS: dict[str, Callable[[], Callable[[str], object]]] = {
    "floor": lambda: floor,
    "opencv-reduced": opencv,
    "pillow": lambda: pillow(exact=True),
    "pillow-draft-noicc": lambda: pillow(exact=False),
    "pyvips": lambda: vips(icc=True),
    "pyvips-noicc": lambda: vips(icc=False),
    "torchvision": torchvision,
    "torchvision clip": lambda: torchvision("centre crop"),
    "torchvision crop": lambda: torchvision("training crop"),
}


def serve(load: Callable[[str], object]) -> None:
    for request in sys.stdin:
        seconds, failures = [], {}
        for path in json.loads(request):
            began = time.process_time()
            try:
                load(path)
            except Exception as error:
                failures[path] = str(error)
            seconds.append(time.process_time() - began)
        print(json.dumps({"seconds": seconds, "failures": failures}), flush=True)


if __name__ == "__main__":
    serve(LOADERS[sys.argv[1]]())
