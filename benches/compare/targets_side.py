"""The dataset of targets.py, and its sides.

    targets_side.py write FOLDER COUNT PHOTO...
    targets_side.py patchfeed|Python FOLDER

Each request names a model. The answer is one epoch's CPU time for each picture, and a digest of the
first batch without augmentation.
"""

import hashlib
import json
import random
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image, ImageDraw, ImageOps
from runners import settle
from torchvision import io, tv_tensors
from torchvision.transforms import v2

BATCH_SIZE, OBJECTS, SCALE = 8, 7, (0.5, 1.0)
SIZES = [(640, 480)] * 3 + [(480, 640)]
CONFIGS: dict[str, dict[str, Any]] = {
    "Mask2Former": {"size": {"height": 384, "width": 384}, "ignore_index": 255}
}
Epoch = Callable[[], Iterable[Mapping[str, Any]]]


def write(folder: Path, count: int, photos: list[str]) -> None:
    draw, images, annotations = random.Random(0), [], []
    for name in "images", "masks":
        (folder / name).mkdir(parents=True)
    for number in range(count):
        size = width, height = draw.choice(SIZES)
        whole = Image.open(photos[number % len(photos)]).convert("RGB")
        ImageOps.fit(whole, size).save(folder / f"images/{number:05}.jpg", quality=90)
        images.append({"id": number, "file_name": f"{number:05}.jpg"})
        mask = Image.new("L", size)
        for _ in range(OBJECTS):
            w, h = (draw.uniform(0.05, 0.6) * side for side in size)
            x, y, kind = (
                draw.uniform(0, width - w),
                draw.uniform(0, height - h),
                draw.randint(1, 80),
            )
            ImageDraw.Draw(mask).ellipse([x, y, x + w, y + h], kind)
            found = {"image_id": number, "category_id": kind, "bbox": [x, y, w, h], "area": w * h}
            annotations.append(found)
        mask.save(folder / f"masks/{number:05}.png")
    (folder / "coco.json").write_text(json.dumps({"images": images, "annotations": annotations}))


def ours(processor: Any, folder: Path, is_drawn: bool) -> Epoch:
    inputs = folder / ("coco.json" if "Detr" in type(processor).__name__ else "images")
    drawn = {"random_crop": SCALE, "flip": 0.5, "shuffle": 1} if is_drawn else {"epochs": 1}
    options = {"batch_size": BATCH_SIZE, "workers": 1, "return_tensors": "pt"}
    loader = import_module("patchfeed").Loader(inputs, processor, **options, **drawn)
    return lambda: (batch.tensors | batch.targets for batch in loader)


class RandomPart(v2.RandomResizedCrop):  # type: ignore[misc]
    """Only its crop, so that the processor's is the one resize, as it is on our side."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(v2.functional.crop, inpt, **params)


def python(processor: Any, folder: Path, is_drawn: bool) -> Epoch:
    coco = json.loads((folder / "coco.json").read_text())
    found: dict[int, list[Any]] = {image["id"]: [] for image in coco["images"]}
    for annotation in coco["annotations"]:
        found[annotation["image_id"]].append(annotation)
    has_boxes = "Detr" in type(processor).__name__
    steps = [RandomPart(1, SCALE), v2.RandomHorizontalFlip(), v2.SanitizeBoundingBoxes()]
    augment = v2.Compose(steps[: 2 + has_boxes] if is_drawn else [v2.Identity()])

    def sample(number: int) -> tuple[Any, Any]:
        picture = tv_tensors.Image(io.decode_image(folder / f"images/{number:05}.jpg"))
        if not has_boxes:
            mask = tv_tensors.Mask(io.decode_image(folder / f"masks/{number:05}.png")[0])
            picture, mask = augment(picture, mask)
            return picture.as_subclass(torch.Tensor), mask.as_subclass(torch.Tensor)
        own, size = found[number], picture.shape[1:]
        if is_drawn:
            boxes = tv_tensors.BoundingBoxes(
                [it["bbox"] for it in own], format="XYWH", canvas_size=size
            )
            labels = torch.tensor([it["category_id"] for it in own])
            picture, left = augment(picture, {"boxes": boxes, "labels": labels})
            pairs = zip(left["boxes"].tolist(), left["labels"].tolist(), strict=True)
            own = [{"bbox": box, "area": box[2] * box[3], "category_id": it} for box, it in pairs]
        return picture.as_subclass(torch.Tensor), {"image_id": number, "annotations": own}

    def epoch() -> Iterator[Mapping[str, Any]]:
        order = random.sample([*found], len(found)) if is_drawn else [*found]
        for start in range(0, len(order), BATCH_SIZE):
            pictures, targets = zip(*map(sample, order[start:][:BATCH_SIZE]), strict=True)
            yield processor([*pictures], [*targets], return_tensors="pt")

    return epoch


def digest(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: digest(it) for name, it in value.items()}
    if isinstance(value, list):
        return [*map(digest, value)]
    return hashlib.sha256(value.numpy().tobytes()).hexdigest()


def main(side: str, folder: str, *rest: str) -> None:
    if side == "write":
        return write(Path(folder), int(rest[0]), [*rest[1:]])
    torch.set_num_threads(1)
    start, count = ours if side == "patchfeed" else python, len([*Path(folder).glob("images/*")])

    @cache
    def prepared(model: str) -> tuple[Epoch, Any]:
        processor = getattr(transformers, f"{model}ImageProcessor")(**CONFIGS.get(model, {}))
        plain = digest(next(iter(start(processor, Path(folder), False)())))
        return start(processor, Path(folder), True), plain

    for model in map(json.loads, sys.stdin):
        epoch, plain = prepared(model)
        began, pictures = time.process_time(), sum(len(it["pixel_values"]) for it in epoch())
        settle()
        if pictures != count:
            raise SystemExit(f"{side} gave {pictures} of {count} pictures")
        ms = 1000 * (time.process_time() - began) / count
        print(json.dumps({"ms": ms, "plain": plain}), flush=True)
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
