"""One side of calls.py: `call_side.py patchfeed [WORKERS]` or `call_side.py transformers`.

A request has a `config`, the `form` that its pictures take, and their `paths`. Each picture is one
call, which makes torch's tensors and drops them. The request "families" gives every config.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

Call = Callable[[Any], Any]
FORMS: dict[str, Call] = {
    "Pillow image": lambda image: image,
    "array, channels last": np.array,
    "array, channels first": lambda image: np.array(image).transpose(2, 0, 1).copy(),
    "tensor, channels last": lambda image: torch.from_numpy(np.array(image)),
    "tensor, channels first": lambda image: (
        torch.from_numpy(np.array(image)).movedim(2, 0).contiguous()
    ),
}


@cache
def references() -> Any:
    sys.path.insert(0, str(Path(__file__).parent.parent))
    import_module("transformers").logging.set_verbosity_error()
    return import_module("recipes")


def families() -> dict[str, Any]:
    known = references()
    classes = {stem: known.of(stem) for stem, kind in known.kinds().items() if kind != "timm"}
    return classes | dict(known.CHECKPOINTS)


def theirs(config: dict[str, Any], form: str, path: str) -> list[Call]:
    """There are several ways to take a file."""
    if form == "file":
        return list(references().python_routes(config, path))
    kind = getattr(import_module("transformers"), config["image_processor_type"])
    processor = kind.from_dict(config)
    return [lambda picture: processor(picture, return_tensors="pt")]


def ours(config: dict[str, Any], workers: str | None = None) -> list[Call]:
    processor = import_module("patchfeed").Preprocessor(config, workers=workers and int(workers))
    return [lambda picture: processor(picture, return_tensors="pt")]


def elements(tensors: Any) -> int:
    values = [tensors] if torch.is_tensor(tensors) else tensors.values()
    return max(int(value.numel()) for value in values if torch.is_tensor(value))


def timed(call: Call, pictures: list[Any]) -> dict[str, Any]:
    seconds, count = [], 0
    for picture in pictures:
        began = time.process_time()
        count += elements(call(picture))
        seconds.append(time.process_time() - began)
    return {"seconds": seconds, "failures": {}, "elements": count}


def main(library: str, *options: str) -> None:
    last, calls, pictures = None, [], []
    for request in map(json.loads, sys.stdin):
        if request == "families":
            print(json.dumps(families()), flush=True)
            continue
        if request != last:
            last, config, form = json.loads(json.dumps(request)), request["config"], request["form"]
            pictures = request["paths"]
            is_ours = library == "patchfeed"
            calls = ours(config, *options) if is_ours else theirs(config, form, pictures[0])
            if form != "file":
                pictures = [FORMS[form](Image.open(path).convert("RGB")) for path in pictures]
        passes = [timed(call, pictures) for call in calls]
        print(json.dumps(min(passes, key=lambda it: sum(it["seconds"]))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
