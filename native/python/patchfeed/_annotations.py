"""A call's `annotations` and `segmentation_maps`, as the compiled part takes them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import OptionError
from ._pictures import FILES, is_cell


def given(
    count: int, annotations: Any, has_masks: bool | None, maps: Any, classes: Any
) -> list[dict[str, Any]] | None:
    """One entry for each of `count` pictures, unless there are neither boxes nor masks."""
    if annotations is not None and maps is not None:
        raise OptionError("pass annotations or segmentation_maps, not both")
    if annotations is not None:
        name, each = (
            "annotations",
            [annotations] if isinstance(annotations, Mapping) else annotations,
        )
        entries = [
            {"coco": json.dumps(it, default=plain), "has_masks": bool(has_masks)} for it in each
        ]
    elif maps is not None:
        name, each = "segmentation_maps", list(maps) if is_several(maps, count) else [maps]
        tables = classes if isinstance(classes, list) else [classes] * len(each)
        entries = [
            {"mask": mask(one), "classes": table and [(int(k), int(v)) for k, v in table.items()]}
            for one, table in zip(each, tables, strict=True)
        ]
    else:
        return None
    if len(entries) != count:
        raise OptionError(f"there are {count} images, and {len(entries)} {name}")
    return entries


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if not hasattr(value, "tolist"):
        raise TypeError(f"annotations cannot hold a {type(value).__name__}")
    return value.tolist()


def is_several(maps: Any, count: int) -> bool:
    return isinstance(maps, list | tuple) or (getattr(maps, "ndim", 0) > 2 and len(maps) == count)


def mask(one: Any) -> Any:
    """A file's bytes; or the bytes of its numbers as int32, its height, and its width."""
    if is_cell(one):
        one = one["bytes"] or one["path"]
    if isinstance(one, FILES):
        return Path(one).read_bytes() if isinstance(one, str | os.PathLike) else bytes(one)
    numbers = np.asarray(one.cpu() if hasattr(one, "cpu") else one)
    if numbers.ndim == 3 and 1 in numbers.shape[::2]:
        numbers = numbers[0] if len(numbers) == 1 else numbers[..., 0]
    if numbers.ndim != 2:
        raise OptionError(f"a mask has one number for each pixel, not the shape {numbers.shape}")
    with np.errstate(invalid="ignore"):
        whole = numbers.astype("<i4")
    if not np.can_cast(numbers.dtype, whole.dtype) and not np.array_equal(whole, numbers):
        raise OptionError("a mask's numbers must be whole, and fit in 32 bits")
    return whole.tobytes(), *whole.shape
