"""One Python side of wide.py: `wide_side.py NAME`.

A request has a `task`, the `options` with which patchfeed does it, and the `paths` of
pictures or of one shard. The answer is of one pass over them, or null if this side cannot do it.
"""

import io
import json
import sys
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterator
from importlib import import_module
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import python_loaders
from PIL import AvifImagePlugin, Image
from runners import BATCH_SIZE, settle

# It gives the shape of each picture's or batch's tensor.
Epoch = Callable[[], Iterator[Any]]


def files(paths: list[str]) -> Iterator[bytes]:
    """Each picture's bytes, read in the plainest way, with none of a dataset library's own cost."""
    for path in paths:
        if path.endswith(".parquet"):
            column = import_module("pyarrow.parquet").read_table(path, use_threads=False)["image"]
            yield from column.flatten()[0].to_pylist()
        elif path.endswith(".zip"):
            with zipfile.ZipFile(path) as archive:
                yield from map(archive.read, archive.infolist())
        elif path.endswith(".tar"):
            with tarfile.open(path) as shard:
                members = (shard.extractfile(it) for it in shard if not it.name.endswith(".cls"))
                yield from (member.read() for member in members if member)
        else:
            yield Path(path).read_bytes()


def ours(request: Any) -> Epoch:
    options = {"batch_size": BATCH_SIZE, "workers": request.get("workers", 1), **request["options"]}
    loader = import_module("patchfeed").Loader(request["paths"], **options)
    return lambda: (next(iter(batch.tensors.values())).shape for batch in loader)


def with_torchvision(decode: Callable[[bytes], Any], request: Any) -> Epoch:
    """Its resize is quicker than Pillow's."""
    torch, finish = import_module("torch"), python_loaders.torchvision_task(request["task"])

    def epoch() -> Iterator[Any]:
        torch.default_generator.manual_seed(0)
        return (finish(decode(file)).shape for file in files(request["paths"]))

    return epoch


def pillow(request: Any) -> Epoch:
    AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    as_tensor = import_module("torchvision.transforms.v2.functional").pil_to_tensor

    def decode(file: bytes) -> Any:
        picture = Image.open(io.BytesIO(file))
        return as_tensor(picture if picture.mode == "RGB" else picture.convert("RGB"))

    return with_torchvision(decode, request)


def torchcodec(request: Any) -> Epoch:
    return with_torchvision(import_module("torchcodec.decoders").decode_image, request)


def opencv(request: Any) -> Epoch:
    """Its only filter that averages is `area`, so that stands for each of the others."""
    cv2, task, torch = import_module("cv2"), request["task"], import_module("torch")
    crops = import_module("torchvision.transforms").RandomResizedCrop
    cv2.setNumThreads(1)

    def load(file: bytes) -> Any:
        rgb = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB)
        (height, width), side = rgb.shape[:2], min(rgb.shape[:2])
        if task == "jtp3":
            size = python_loaders.fit(width, height)
            return python_loaders.cut(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA))
        if task != "own size":
            top, left, rows, columns = (height - side) // 2, (width - side) // 2, side, side
            if task == "training crop":
                blank = torch.empty(0, height, width)
                top, left, rows, columns = crops.get_params(blank, (0.08, 1), (3 / 4, 4 / 3))
            crop = rgb[top : top + rows, left : left + columns]
            rgb = cv2.resize(crop, (224, 224), interpolation=cv2.INTER_AREA)
        return cv2.dnn.blobFromImage(rgb, 1 / 127.5, mean=(127.5,) * 3)

    return lambda: (load(file).shape for file in files(request["paths"]))


def dali(request: Any) -> Epoch | None:
    """On the CPU, from loose files. A training crop is decoded alone."""
    library, task, paths = import_module("nvidia.dali"), request["task"], request["paths"]
    fn, types = library.fn, library.types
    if task == "jtp3" or len(paths) == 1:
        return None

    def picture() -> Any:
        file, _ = fn.readers.file(files=paths)
        levels = {"mean": [127.5] * 3, "std": [127.5] * 3}
        if task == "own size":
            return fn.crop_mirror_normalize(fn.decoders.image(file), **levels)
        if task == "training crop":
            crop = fn.decoders.image_random_crop(file, random_area=[0.08, 1.0])
            small = fn.resize(crop, size=[224, 224])
        else:
            cubic = {"interp_type": types.INTERP_CUBIC}
            small = fn.resize(fn.decoders.image(file), resize_shorter=224, **cubic)
        return fn.crop_mirror_normalize(small, crop=(224, 224), **levels)

    size = min(BATCH_SIZE, len(paths))
    pipeline = library.pipeline_def(picture)(batch_size=size, num_threads=1, device_id=None, seed=1)
    return lambda: (pipeline.run()[0].as_tensor().shape() for _ in range(len(paths) // size))


def timed(epoch: Epoch) -> dict[str, Any]:
    began, own_began = time.process_time(), time.thread_time()
    elements = sum(map(prod, epoch()))
    own_seconds = time.thread_time() - own_began
    return {"seconds": settle() - began, "elements": elements, "own_seconds": own_seconds}


def main(name: str) -> None:
    sides = {
        "Python": ours,
        "Pillow": pillow,
        "torchcodec": torchcodec,
        "OpenCV": opencv,
        "DALI": dali,
    }
    last, epoch = None, None
    for request in map(json.loads, sys.stdin):
        try:
            if request != last:
                last, epoch = request, sides[name](request)
            answer = epoch and timed(epoch)
        except Exception:
            # A peer may not have the format.
            if name == "Python":
                raise
            answer = epoch = None
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
