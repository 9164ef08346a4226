"""Normalises the bytes of `dtype="u8"` where they are, which may be on a GPU."""

import json
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from ._patchfeed import Recipe


def normalized(recipe: Recipe, tensors: Mapping[str, Any], dtype: Any) -> dict[str, Any]:
    """The floats of each tensor of pixels among `tensors` that is still bytes."""
    levels, found = json.loads(recipe.levels()), {}
    for name, pixels in tensors.items():
        # Each size of view after the first has a number behind the names of its tensors.
        number = name.removeprefix(levels["pixels"])
        is_pixels = name.startswith(levels["pixels"]) and (not number or number[1:].isdigit())
        if is_pixels and str(pixels.dtype).endswith("uint8"):
            mask = levels["mask"] and tensors[levels["mask"] + number]
            found[name] = looked_up(levels, pixels, mask, dtype)
    return found


def looked_up(levels: dict[str, Any], pixels: Any, mask: Any, dtype: Any) -> Any:
    later = levels["laterAxes"]
    table = np.array(levels["table"], np.float32)
    starts = 256 * np.array(levels["channels"], np.int32).reshape(-1, *[1] * later)
    if isinstance(pixels, np.ndarray):
        floats = table.astype(dtype or np.float32)[pixels + starts]
        return floats if mask is None else np.where(np.expand_dims(mask, -1 - later), floats, 0)
    torch = import_module("torch")
    # A copy that waits would hold the loop until the device has caught up.
    table_there, starts_there = (
        torch.from_numpy(it).to(pixels.device, non_blocking=True) for it in (table, starts)
    )
    floats = table_there.to(dtype or torch.float32)[pixels + starts_there]
    return floats if mask is None else floats.masked_fill_(mask.unsqueeze(-1 - later) == 0, 0)
