#!/usr/bin/env python3
"""Write expected.json: what Pillow, transformers, timm and torchvision make of the tests' pictures.

Run it on an x86-64 CPU with AVX2, as torchvision's 8-bit resize depends on the CPU.
"""

import io
import json
import math
import random
import sys
import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL
import timm
import torch
import torchvision
import transformers
from PIL import Image, ImageOps
from timm.data.naflex_transforms import get_image_size_for_seq
from torchvision.transforms import RandomResizedCrop
from torchvision.transforms import functional as vision
from transformers.image_utils import load_image
from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize
from transformers.models.siglip2.image_processing_siglip2 import get_image_size_for_max_num_patches

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent.parent / "benches"))
from recipes import IMAGENET, TRANSFORMERS, timm_processor, transformers_processor  # noqa: E402

Json = dict[str, Any]
Spec = Sequence[int]  # width, height, channels, EXIF orientation

BATCHES: list[list[Spec]] = [
    [(640, 480, 3, 1)],
    [(333, 1517, 3, 1)],
    [(1, 1, 3, 1), (70, 42, 3, 1), (10, 7, 1, 1), (224, 224, 3, 1)],
    [(301, 200, 4, 6), (97, 130, 3, 3)],
    [(1900, 20, 3, 1)],
]
CONFIG_BATCH: list[Spec] = [(301, 200, 3, 1), (112, 168, 3, 1)]
HALF = {"image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]}


def of(family: str, **options: Any) -> Json:
    return {"image_processor_type": f"{family}ImageProcessor", **options}


# Each is a preprocessor_config.json, and the model_type of its config.json.
CONFIGS: list[tuple[Json, str | None]] = [
    *[(of(family), None) for family in ("ViT", "CLIP", "Bit", "Siglip", "Siglip2", "Qwen2VL")],
    *[(of(family), None) for family in ("DeiT", "Blip", "ConvNext")],
    ({"do_normalize": True, "do_resize": True, "size": 224, **HALF}, "vit"),
    ({"size": 96, "crop_size": 80, "do_center_crop": True}, "clip"),
    ({"size": 96, "crop_size": 80, "do_center_crop": True}, "deit"),
    ({"feature_extractor_type": "CLIPFeatureExtractor", "size": 99, "crop_size": 64}, None),
    ({"feature_extractor_type": "ConvNextFeatureExtractor", "size": 64, "crop_pct": 0.9}, None),
    ({"image_processor_type": "ViTImageProcessorFast", "size": [48, 80], "resample": 3}, None),
    (of("Bit", size={"shortest_edge": 256}, do_convert_rgb=True, resample=3, **IMAGENET), None),
    (of("ViT", size={"height": 64, "width": 96}, resample=1), None),
    (of("ViT", size=64, default_to_square=False, do_center_crop=True, crop_size=[33, 50]), None),
    (of("ViT", do_resize=False, do_center_crop=True, crop_size={"height": 99, "width": 64}), None),
    (of("ViT", size=64, do_rescale=False, **IMAGENET), None),
    (of("ViT", size=64, do_normalize=False), None),
    (of("ViT", size=64, do_rescale=False, do_normalize=False), None),
    (of("ViT", size=64, rescale_factor=0.0078125, image_mean=0.3, image_std=0.7), None),
    (of("ViT", size=64, do_pad=None, crop_size=None, data_format="channels_first"), None),
    (of("CLIP", size={"height": 64, "width": 80}, do_center_crop=None), None),
    (of("Siglip2", patch_size=8, max_num_patches=99, processor_class="Siglip2Processor"), None),
    (of("Qwen2VL", min_pixels=25000, max_pixels=40000), None),
    (of("Qwen2VL", size={"shortest_edge": 784, "longest_edge": 9999}, max_pixels=None), None),
    (of("Qwen2VL", size={"min_pixels": 1, "max_pixels": 2}, min_pixels=9, max_pixels=7000), None),
    (of("Qwen2VL", patch_size=5, merge_size=3, temporal_patch_size=1), None),
]

# The draw (seed, epoch, index), and the box (x, y, width, height) and flip that it gives for good.
CROPPED: Spec = (1500, 1100, 3, 6)
DRAWS: list[tuple[Spec, Spec, bool]] = [
    ((0, 0, 0), (98, 828, 749, 592), True),
    ((42, 0, 1), (158, 253, 931, 1041), False),
    ((42, 1, 1), (235, 303, 818, 863), True),
    ((2**53 - 1, 2**40, 2**33), (322, 936, 556, 526), True),
]


def picture(spec: Spec) -> Image.Image:
    """The picture of main.rs's `png`: ramps under noise."""
    width, height, channels, orientation = spec
    y, x, c = np.indices((height, width, channels), dtype=np.uint32)
    noise = ((y * width + x) * channels + c) * np.uint32(2654435761)
    noise = ((noise ^ (noise >> 15)) * np.uint32(2246822519)) >> 26
    pixels = (x * (c + 1) + y * 2 + noise).astype(np.uint8)
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(pixels[..., 0] if channels == 1 else pixels).save(file, "PNG", exif=exif)
    return Image.open(file)


def digests(tensors: Any) -> Json:
    def digest(array: Any) -> str:
        kind = "bool" if array.dtype == bool else f"{array.dtype.kind}{array.dtype.itemsize * 8}"
        return f"{kind}{list(array.shape)} {zlib.crc32(array.tobytes()):08x}"

    return {name: digest(np.asarray(value)) for name, value in tensors.items() if name != "seq_len"}


def jtp3_grid(width: int, height: int, budget: int = 1024) -> list[int]:
    def grid(scale: float) -> list[int]:
        return [min(max(side // 16, 1), math.ceil(side * scale / 16)) for side in (height, width)]

    if math.prod(grid(1)) <= budget:
        return grid(1)
    low, high = 1e-5, 1.0
    while high - low >= 1e-5 and math.prod(grid(low)) != budget:
        middle = (low + high) / 2
        if math.prod(grid(middle)) > budget:
            high = middle
        else:
            low = middle
    return grid(low)


def jtp3(images: list[Image.Image], budget: int) -> Json:
    patches = np.zeros((len(images), budget, 768), np.uint8)
    coords = np.zeros((len(images), budget, 2), np.int16)
    valid = np.zeros((len(images), budget), bool)
    grids = []
    for item, stored in enumerate(images):
        on_black = np.asarray(ImageOps.exif_transpose(stored).convert("RGBA").convert("RGBa"))
        image = Image.fromarray(on_black[..., :3])
        rows, columns = jtp3_grid(image.width, image.height, budget)
        image = image.resize((columns * 16, rows * 16), Image.Resampling.LANCZOS, reducing_gap=3)
        for index, (i, j) in enumerate(np.ndindex(rows, columns)):
            patch = image.crop((j * 16, i * 16, j * 16 + 16, i * 16 + 16))
            patches[item, index] = np.asarray(patch).ravel()
            coords[item, index], valid[item, index] = (i, j), True
        grids.append((rows, columns))
    return {"patches": patches, "coords": coords, "valid": valid, "grid": np.array(grids)}


def case(recipe: Json, batch: list[Spec], tensors: Any, **more: Any) -> Json:
    return {"recipe": recipe, **more, "pictures": batch, "tensors": digests(tensors)}


def based_on(name: str, **rules: Any) -> Json:
    return {"version": 1, "base": name, **rules}


def named_cases() -> list[Json]:
    cases = []
    for batch in BATCHES:
        images = [picture(spec) for spec in batch]
        cases.append(case(based_on("jtp3"), batch, jtp3(images, 1024)))
        short = based_on("jtp3", size={"rule": "shrink", "max_seq_len": 9})
        cases.append(case(short, batch, jtp3(images, 9)))
        cases.append(case(based_on("timm-naflex"), batch, timm_processor()(images)))
        planar = based_on("timm-naflex", layout={"kind": "patches", "channels_last": False})
        cases.append(case(planar, batch, timm_processor(patchify_channels_last=False)(images)))
        for name in TRANSFORMERS:
            for resampler, backend in (("pillow", "Pil"), ("torchvision", "")):
                processor = transformers_processor(name, backend)
                tensors = processor([load_image(image) for image in images], return_tensors="pt")
                cases.append(case(based_on(name, resampler=resampler), batch, tensors))
    return cases


def config_cases() -> list[Json]:
    cases = []
    images = [load_image(picture(spec)) for spec in CONFIG_BATCH]
    for config, model_type in CONFIGS:
        model = model_type and {"model_type": model_type}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "preprocessor_config.json").write_text(json.dumps(config))
            if model:
                Path(folder, "config.json").write_text(json.dumps(model))
            for resampler, options in ((None, {}), ("pillow", {"backend": "pil"})):
                processor = transformers.AutoImageProcessor.from_pretrained(folder, **options)
                tensors = processor(images, return_tensors="pt")
                cases.append(case(config, CONFIG_BATCH, tensors, model=model, resampler=resampler))

    mean, std = IMAGENET.values()
    settings = {"interpolation": "bilinear", "mean": mean, "std": std}
    config = {"architecture": "naflexvit_base_patch32_gap", "pretrained_cfg": settings}
    return [*cases, case(config, CONFIG_BATCH, timm_processor(patch_size=32, **settings)(images))]


def crop_cases() -> list[Json]:
    image, modes = load_image(picture(CROPPED)), vision.InterpolationMode
    cases = []
    for draw, box, flip in DRAWS:
        x, y, width, height = box
        short = {"size": {"rule": "shrink", "max_seq_len": 16}}
        naflex = get_image_size_for_max_num_patches(height, width, 16, 256)
        for recipe, size, mode in (
            (based_on("vit"), (224, 224), modes.BILINEAR),
            (based_on("dinov2"), (224, 224), modes.BICUBIC),
            (based_on("siglip2"), naflex, modes.BILINEAR),
            (
                based_on("jtp3", **short),
                [n * 16 for n in jtp3_grid(width, height, 16)],
                modes.LANCZOS,
            ),
        ):
            crop = vision.resized_crop(image, y, x, height, width, list(size), mode)
            pixels = zlib.crc32((vision.hflip(crop) if flip else crop).tobytes())
            recipe |= {"random_crop": {}, "flip": 0.5}
            draws = {"draw": draw, "box": box, "flip": flip, "pixels": f"{pixels:08x}"}
            cases.append({"recipe": recipe, "picture": CROPPED, **draws})
    return cases


def crop_means() -> list[Json]:
    """Means over torchvision's own boxes, as shares of the picture's sides."""
    torch.manual_seed(0)
    means = []
    for width, height in ((64, 48), (30, 120), (200, 8)):
        image = Image.new("L", (width, height))
        boxes = [
            RandomResizedCrop.get_params(image, [0.08, 1], [3 / 4, 4 / 3]) for _ in range(20000)
        ]
        y, x, h, w = (np.mean(boxes, axis=0) / [height, width, height, width]).round(3).tolist()
        means.append({"size": [width, height], "box": [x, y, w, h]})
    return means


def grid_cases() -> list[Json]:
    """Each recipe's rows and columns, for more and larger sizes than are worth drawing."""
    generator = random.Random(0)
    sizes = [(w, h) for w in (14, 42, 70, 98, 512) for h in (16, 42, 126, 513)]
    sizes += [(200, 1), (201, 1), (5000, 20), (4032, 3024), (999_999, 3), (13377, 13377)]
    for _ in range(120):
        sizes.append((round(2 ** generator.uniform(3, 14)), round(2 ** generator.uniform(3, 14))))
    cases = []
    for w, h in sizes:
        try:
            qwen = [side // 14 for side in smart_resize(h, w)]
        except ValueError:
            qwen = None
        grids = {
            "jtp3": jtp3_grid(w, h),
            "siglip2": [side // 16 for side in get_image_size_for_max_num_patches(h, w, 16, 256)],
            "timm-naflex": [side // 16 for side in get_image_size_for_seq((h, w), 16, 576)[1]],
            "qwen2-vl": qwen,
        }
        cases.append({"size": [w, h], "grids": grids})
    return cases


def main() -> None:
    libraries = (PIL, transformers, timm, torch, torchvision)
    sections: dict[str, list[Any]] = {
        "libraries": [f"{library.__name__} {library.__version__}" for library in libraries],
        "named": named_cases(),
        "configs": config_cases(),
        "crops": crop_cases(),
        "crop_means": crop_means(),
        "grids": grid_cases(),
    }
    lists = [
        f'"{name}": [\n' + ",\n".join(map(json.dumps, cases)) + "\n]"
        for name, cases in sections.items()
    ]
    (HERE / "expected.json").write_text("{\n" + ",\n".join(lists) + "\n}\n")


if __name__ == "__main__":
    main()
