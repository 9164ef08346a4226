"""One side of augment.py: `augment_side.py patchfeed|Python|DALI FOLDER`.

Each request names a recipe. The answer is one epoch's CPU time and elements for each picture, or
null if this side has no such recipe.
"""

import json
import random
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from math import prod
from pathlib import Path
from typing import Any

from runners import BATCH_SIZE, settle

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
POLICY = "rand-m9-mstd0.5-inc1"
# DINO's views: the side, the share of the area, and the chances of blurring and of solarizing.
DINO = [(224, (0.32, 1), 0, 0), (224, (0.32, 1), 0.9, 0.2), *[(96, (0.05, 0.32), 0.5, 0)] * 8]
# It gives the shape of each tensor of each batch.
Epoch = Callable[[], Iterator[Any]]


def ours(recipe: str, paths: list[str]) -> Epoch:
    model = {"version": 1, "base": "vit", "normalize": {"mean": MEAN, "std": STD}}
    loader = import_module("patchfeed").Loader(
        paths, model, augment=recipe, batch_size=BATCH_SIZE, shuffle=1, workers=1
    )
    return lambda: (tensor.shape for batch in loader for tensor in batch.tensors.values())


def transforms(recipe: str) -> list[Any]:
    """One for each view."""
    create, tv = (
        import_module("timm.data").create_transform,
        import_module("torchvision.transforms"),
    )
    pillow, filters = import_module("PIL.ImageOps"), import_module("PIL.ImageFilter")
    bicubic, bilinear = tv.InterpolationMode.BICUBIC, tv.InterpolationMode.BILINEAR

    def view(*steps: Any, side: int = 224, scale: Any = (0.08, 1), kind: Any = bicubic) -> Any:
        crop = [tv.RandomResizedCrop(side, scale, interpolation=kind), tv.RandomHorizontalFlip()]
        return tv.Compose([*crop, *steps, tv.ToTensor(), tv.Normalize(MEAN, STD)])

    def dino(side: int, scale: Any, blur: float, solarize: float) -> Any:
        jitter = tv.RandomApply([tv.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8)
        last = tv.RandomApply([tv.GaussianBlur(9)], blur), tv.RandomSolarize(128, solarize)
        return view(jitter, tv.RandomGrayscale(0.2), *last, side=side, scale=scale)

    def blurred(picture: Any) -> Any:
        return picture.filter(filters.GaussianBlur(random.uniform(0.1, 2)))

    deit = {"auto_augment": POLICY, "interpolation": "bicubic", "re_prob": 0.25, "re_mode": "pixel"}
    three = tv.RandomChoice([tv.Grayscale(3), pillow.solarize, blurred])
    trivial = view(tv.TrivialAugmentWide(interpolation=bilinear), kind=bilinear)
    return {
        "timm": [create(224, is_training=True, interpolation="random")],
        "deit": [create(224, is_training=True, **deit)],
        "deit3": [view(three, tv.ColorJitter(0.3, 0.3, 0.3))],
        "mae": [view(scale=(0.2, 1))],
        "trivial": [tv.Compose([trivial, tv.RandomErasing(0.1)])],
        "dino": [dino(*numbers) for numbers in DINO],
    }[recipe]


def python(recipe: str, paths: list[str]) -> Epoch:
    torch, image, views = import_module("torch"), import_module("PIL.Image"), transforms(recipe)

    def epoch() -> Iterator[Any]:
        for start in range(0, len(paths), BATCH_SIZE):
            pictures = (image.open(path).convert("RGB") for path in paths[start:][:BATCH_SIZE])
            samples = [[view(picture) for view in views] for picture in pictures]
            yield from (torch.stack(tensors).shape for tensors in zip(*samples, strict=True))

    return epoch


def dali(recipe: str, paths: list[str]) -> Epoch | None:
    """The nearest that its operators come. Their pixels are not Pillow's, and it erases nothing."""
    if recipe not in ("deit", "mae", "dino"):
        return None
    library = import_module("nvidia.dali")
    fn, types = library.fn, library.types
    rand_augment = import_module("nvidia.dali.auto_aug.rand_augment").rand_augment
    cubic = {"interp_type": types.INTERP_CUBIC, "antialias": True}

    def floats(picture: Any) -> Any:
        mean, std = ([255 * it for it in numbers] for numbers in (MEAN, STD))
        return fn.crop_mirror_normalize(picture, mirror=fn.random.coin_flip(), mean=mean, std=std)

    def dino(picture: Any, side: int, scale: Any, blur: float, solarize: float) -> Any:
        view = fn.random_resized_crop(picture, size=side, random_area=[*map(float, scale)], **cubic)
        if fn.random.coin_flip(probability=0.8):
            ranges = {"brightness": 0.4, "contrast": 0.4, "saturation": 0.2}
            drawn = {key: fn.random.uniform(range=(1 - by, 1 + by)) for key, by in ranges.items()}
            view = fn.color_twist(view, hue=fn.random.uniform(range=(-36, 36)), **drawn)
        if fn.random.coin_flip(probability=0.2):
            view = fn.saturation(view, saturation=0)
        if blur:  # noqa: SIM102 - DALI would take both conditions for its own.
            if fn.random.coin_flip(probability=blur):
                view = fn.gaussian_blur(
                    view, window_size=9, sigma=fn.random.uniform(range=(0.1, 2))
                )
        if solarize:  # noqa: SIM102
            if fn.random.coin_flip(probability=solarize):
                table = [min(level, 255 - level) for level in range(256)]
                view = fn.lookup_table(view, keys=[*range(256)], values=table, dtype=types.UINT8)
        return floats(view)

    def views() -> Any:
        file, _ = fn.readers.file(files=paths)
        if recipe == "dino":
            picture = fn.decoders.image(file)
            return tuple([dino(picture, *numbers) for numbers in DINO])
        least = 0.2 if recipe == "mae" else 0.08
        crop = fn.decoders.image_random_crop(file, random_area=[least, 1.0])
        view = fn.resize(crop, size=[224, 224], **cubic)
        if recipe == "deit":
            # timm applies each of its two operations half of the time.
            view = rand_augment(
                view, n=1, m=9, num_magnitude_bins=11, shape=(224, 224), fill_value=128
            )
        return floats(view)

    alone = {"batch_size": BATCH_SIZE, "num_threads": 1, "device_id": None, "seed": 1}
    pipeline = library.pipeline_def(views, enable_conditionals=True)(**alone)
    batches = range(len(paths) // BATCH_SIZE)
    return lambda: (tensors.as_tensor().shape() for _ in batches for tensors in pipeline.run())


def main(side: str, folder: str) -> None:
    paths = sorted(map(str, Path(folder).iterdir()))
    start = {"patchfeed": ours, "Python": python, "DALI": dali}[side]
    epochs = cache(lambda recipe: start(recipe, paths))
    for recipe in map(json.loads, sys.stdin):
        answer = None
        if epoch := epochs(recipe):
            began, elements = time.process_time(), sum(map(prod, epoch()))
            ms = 1000 * (settle() - began) / len(paths)
            answer = {"ms": ms, "elements": elements // len(paths)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
