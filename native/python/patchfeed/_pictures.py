"""Python's kinds of picture, in the forms that the compiled part takes."""

import base64
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ._errors import OptionError

LAYOUTS = (None, "channels_first", "channels_last")
FILES = (str, os.PathLike, bytes, bytearray, memoryview)
STRIP_PIXELS = 1 << 16


@dataclass(frozen=True)
class Decoded:
    data: Any
    """An array of this shape, or the Arrow capsule of a Pillow image. Neither is copied."""
    shape: tuple[int, ...]
    """Height, width and channels."""
    is_array: bool


@dataclass(frozen=True)
class Cell:
    """A picture as `datasets` stores it."""

    file: bytes | str


@dataclass(frozen=True)
class Unreadable:
    why: str
    is_damaged: bool = False


def is_pillow(picture: object) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(picture, pillow.Image)


def is_cell(picture: object) -> bool:
    return isinstance(picture, Mapping) and ("bytes" in picture or "path" in picture)


def is_several(images: Any) -> bool:
    if hasattr(images, "shape") and hasattr(images, "dtype") and not isinstance(images, FILES):
        return len(images.shape) > 3 or images.dtype == object
    return isinstance(images, Iterable) and not isinstance(images, (*FILES, Mapping))


def flatten(images: Any) -> tuple[list[Any], list[int] | None]:
    """The pictures in order and, for a list of lists, how many each inner one has."""
    outer = list(images) if is_several(images) else [images]
    if not any(map(is_several, outer)):
        return outer, None
    samples = [list(sample) if is_several(sample) else [sample] for sample in outer]
    return [picture for sample in samples for picture in sample], list(map(len, samples))


def convert(picture: Any, layout: str | None, takes_deep: bool) -> object:
    """`takes_deep` is whether an array may have more than 8 bits."""
    if isinstance(picture, str) and picture.startswith("data:image/"):
        try:
            return base64.b64decode(picture.partition(",")[2])
        except ValueError as error:
            return Unreadable(f"the data URL is not base64: {error}", is_damaged=True)
    if isinstance(picture, str | os.PathLike):
        return os.fsdecode(picture)
    if isinstance(picture, bytes | bytearray | memoryview):
        return bytes(picture)
    if is_cell(picture):
        data, path = picture.get("bytes"), picture.get("path")
        if data is None and path is None:
            return Unreadable("the cell has neither bytes nor a path")
        return Cell(os.fsdecode(path) if data is None else bytes(data))
    if is_pillow(picture):
        return of_pillow(picture)
    if hasattr(picture, "__array__"):
        array = picture.numpy(force=True) if hasattr(picture, "detach") else np.asarray(picture)
        return of_array(array, layout, takes_deep)
    kind = type(picture).__name__
    return Unreadable(f"a {kind} is not a path, a file's bytes, a Pillow image or an array")


def of_pillow(image: Any) -> Decoded | Unreadable:
    try:
        image.load()
        if image.info.get("transparency") is not None or image.mode == "PA":
            image = image.convert("RGBA")
        elif image.mode not in ("L", "LA", "RGB", "RGBA"):
            image = image.convert("RGB")
        shape = (image.height, image.width, len(image.mode))
        return Decoded(exported(image) or copied(image, shape), shape, is_array=False)
    except (OSError, ValueError, SyntaxError) as error:
        return Unreadable(f"Pillow: {error}", is_damaged=True)


def exported(image: Any) -> object | None:
    """An RGB image's own memory, which Pillow 11.2 and later give if it is one block."""
    # Pillow's export crashes on memory that is not its own, as other modes' may be, and takes no
    # account of padded rows.
    is_plain = image.mode == "RGB" and not image.readonly and all(image.size)
    if is_plain and hasattr(image, "__arrow_c_array__"):
        with suppress(ValueError):
            is_padded = sys.modules["PIL.Image"].core.get_alignment() > 4
            return None if is_padded else cast(object, image.__arrow_c_array__()[1])
    return None


def copied(image: Any, shape: tuple[int, int, int]) -> Any:
    """A strip at a time, since `tobytes` takes fresh memory for all that it gives, twice over."""
    height, width, channels = shape
    array, rows = np.empty(shape, np.uint8), max(1, STRIP_PIXELS // max(1, width))
    for top in range(0, height, rows):
        strip = image.crop((0, top, width, min(top + rows, height))) if rows < height else image
        pixels = np.frombuffer(strip.tobytes(), np.uint8)
        array[top : top + rows] = pixels.reshape(strip.height, width, channels)
    return array


def of_array(array: Any, layout: str | None, takes_deep: bool) -> Decoded | Unreadable:
    if layout not in LAYOUTS:
        raise OptionError(f"input_data_format is channels_first or channels_last, not {layout!r}")
    if array.dtype != np.uint8 and not (takes_deep and array.dtype in (np.uint16, np.float32)):
        return Unreadable(f"an array of {array.dtype} is not taken; give one of uint8")
    given = array.shape
    if array.ndim == 2:
        array = array[..., None]
    elif array.ndim == 3 and (layout == LAYOUTS[1] or (not layout and len(array) in (1, 3, 4))):
        array = np.moveaxis(array, 0, -1)
    if array.ndim != 3 or array.shape[-1] not in range(1, 5) or max(given) >= 2**32:
        return Unreadable(f"an array of the shape {given} is not a picture of 1 to 4 channels")
    return Decoded(array if array.flags.aligned else array.copy(), array.shape, is_array=True)
