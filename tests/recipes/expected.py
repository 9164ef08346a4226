#!/usr/bin/env python3
"""Write expected.json: what Pillow, transformers, timm and torchvision make of the tests' pictures.

Run it on an x86-64 CPU with AVX2, as torchvision's 8-bit resize depends on the CPU.
"""

import contextlib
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
from timm.data import create_transform
from timm.data.naflex_dataset import NaFlexCollator
from timm.data.naflex_transforms import get_image_size_for_seq
from torchvision.transforms import RandomResizedCrop
from torchvision.transforms import functional as vision
from transformers.image_utils import load_image
from transformers.models.muse_glimmer import image_processing_muse_glimmer as muse
from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize
from transformers.models.siglip2.image_processing_siglip2 import get_image_size_for_max_num_patches

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent.parent / "scripts"))
from families import TOLERANCES, Json, kind_of, kinds, of, reference  # noqa: E402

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
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
TRANSFORMERS = {
    "siglip2": of("Siglip2"),
    "qwen2-vl": of("Qwen2VL"),
    "vit": of("ViT"),
    "clip": of("CLIP"),
    "dinov2": of("Bit", size={"shortest_edge": 256}, **IMAGENET),
}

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

# Small settings that reach each rule's branches, on the many shapes of `shapes`.
EDGES = {"shortest_edge": 40, "longest_edge": 64}
AREA = {"size": {"shortest_edge": 900, "longest_edge": 9000}, "patch_size": 7}
PINPOINTS = [[32, 64], [64, 32], [64, 64], [96, 32], [32, 96], [96, 96]]
TILE = {"longest_edge": 32}
DENSE = {"dense_max_patches": 9, "dense_max_scale": 1.0, "dense_min_aspect": 0.4}
PAN_AND_SCAN = {
    "pan_and_scan_min_crop_size": 20,
    "pan_and_scan_max_num_crops": 4,
    "pan_and_scan_min_ratio_to_activate": 1.2,
}
TIMM = {"interpolation": "bilinear", "input_size": [3, 32, 48], "crop_pct": 0.9}
CLIP = {"mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.4], "interpolation": "bicubic"}
SMALL: list[Json] = [
    of("ViT", size=[33, 47], resample=0),
    of("ViT", size={"max_height": 40, "max_width": 56}, do_pad=True),
    of("CLIP", size=32, crop_size=[37, 45]),
    of("EfficientNet", size=32, rescale_offset=True, rescale_factor=1 / 127.5),
    of("MobileViT", size=40, crop_size=33),
    of("PoolFormer", size=[32, 40], crop_size=32),
    of("Levit", size=32, crop_size=32),
    of("PPLCNet", resize_short=36, size_divisor=8, crop_size=32),
    of("TextNet", size=33, size_divisor=8),
    of("Llava", size=32, crop_size=32, do_pad=True),
    of("Janus", size=48),
    of("Detr", size=40, max_size=64),
    of("RTDetr", size={"max_height": 48, "max_width": 48}, do_pad=True, pad_size=48),
    of("Yolos", size={"shortest_edge": 64, "longest_edge": 160}),
    of("Mask2Former", size=EDGES, size_divisor=8),
    of("Eomt", size={"shortest_edge": 48, "longest_edge": 48}, do_pad=True),
    of("Vilt", size=48, size_divisor=4),
    of("Idefics2", size=EDGES),
    of("DPT", size=42, keep_aspect_ratio=True, ensure_multiple_of=7, do_pad=True, size_divisor=8),
    of("Sam", size={"longest_edge": 48}, pad_size=48),
    of("Pixtral", size={"longest_edge": 60}, patch_size=7),
    of("Donut", size=[48, 64], do_align_long_axis=True),
    of("Nougat", size=[64, 48]),
    of("Gemma4", patch_size=2, max_soft_tokens=70),
    *[of(stem, **AREA) for stem in ("Glm4v", "Cosmos3Edge", "HunYuanVL", "PaddleOCRVL", "Ovis2_5")],
    of("LlavaNext", size=32, crop_size=32, image_grid_pinpoints=PINPOINTS),
    of("GotOcr2", size=32, crop_to_patches=True),
    of("Cohere2Vision", size=32),
    of("Idefics3", size={"longest_edge": 100}, max_image_size=TILE),
    of("Idefics3", do_image_splitting=False, size=50, max_image_size=TILE),
    of("Mllama", size=32),
    of("Llama4", size=32),
    of("Lfm2Vl", tile_size=32, encoder_patch_size=2, return_row_col_info=True),
    of("DINOv3ViT", size=[32, 48], do_center_crop=True, crop_size=30, resample=3),
    of("Owlv2", size=48),
    of("Pix2Struct", patch_size=4, max_patches=64),
    of("Phi4Multimodal", size=32, patch_size=4, dynamic_hd=9),
    of("Aria", max_image_size=490, min_image_size=200),
    of("Fuyu", size=[48, 64]),
    of("Perceiver", size=[32, 40], crop_size=45),
    of("Sapiens2", size=[48, 33], do_pad=True),
    of("Tvp", size={"longest_edge": 48}, crop_size=44, pad_size=50),
    of("Apertus1p5", size={"min_pixels": 900, "max_pixels": 9000}, spatial_factor=4),
    of("Emu3", min_pixels=900, max_pixels=9000),
    of("GlmImage", patch_size=2, size={"shortest_edge": 3600, "longest_edge": 9000}),
    of("Glm5Next", patch_size=2, patch_expand_factor=2, max_image_tokens=70),
    of("Kimi_K25", patch_size=3, max_patches=400, size={"max_height": 40, "max_width": 40}),
    of("MuseGlimmer", patch_size=3, max_image_tokens=130),
    of("NeoMME", patch_size=5),
    of("NeoMME", patch_size=5, max_side=150, size={"min_pixels": 900, "max_pixels": 5000}),
    *[of("PPDocLayoutV2", size=[47, 60], resample=resample) for resample in (2, 3)],
    of("PPDocLayoutV4", size=[47, 60], do_center_crop=True, crop_size=41, image_std=0.3),
    of("SLANeXt", size=72, pad_size=72),
    of("Gemma3", size=32, do_pan_and_scan=True, **PAN_AND_SCAN),
    of("GraniteDocling", size=16, max_patches=20),
    of("GraniteDocling", size=32, max_patches=4, **DENSE),
    of("UltraVBert", size={"longest_edge": 150}, max_image_size=TILE, max_image_tiles=7),
    of("PerceptionLM", tile_size=32, max_num_tiles=12),
    of("Molmo2", size=36, patch_size=4, overlap_margins=[1, 2], pooling_size=[2, 3]),
    of("MiniCPMOcr", scale_resolution=40, patch_size=4),
    of("DeepseekOcr2", size=56, tile_size=40),
    of("UnlimitedOcr", size=48, crop_to_patches=False),
    of("Step3p7", size=56, patch_size=40, max_image_size=140),
    of("DeepseekVLHybrid", size=32, high_res_size=64, resample=2, **HALF),
    of("DepthPro", size=[32, 48]),
    of("RfDetr", size=EDGES, resample=3),
    of("Kosmos2_5", patch_size=4, max_patches=64),
    of("NemotronH_Omni_Reasoning_V3", patch_size=4, min_num_patches=50, max_num_patches=150),
    of("PPOCRV5ServerDet", limit_side_len=70),
    of("PPOCRV5ServerDet", limit_side_len=70, limit_type="min", max_side_limit=130),
    *[
        {"architecture": "resnet18", "pretrained_cfg": TIMM | {"crop_mode": mode}}
        for mode in ("center", "squash", "border")
    ],
    {"architecture": "resnet18", "input_size": [3, 32, 32], "crop_pct": 1.15},
    {
        "architecture": "vit_base_patch16_224",
        "pretrained_cfg": {"fixed_input_size": True},
        "model_args": {"img_size": 48},
    },
    *[
        {
            "model_cfg": {"vision_cfg": {"image_size": 32}},
            "preprocess_cfg": CLIP | {"resize_mode": mode},
        }
        for mode in ("shortest", "squash")
    ],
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


def digests(tensors: Any, is_close: bool = False) -> Json:
    """Each tensor's type, shape and checksum. Pixels that are only close get samples instead."""

    def digest(tensor: Any) -> Any:
        kind = str(tensor.dtype).removeprefix("torch.")
        for word, letter in (("uint", "u"), ("int", "i"), ("float", "f")):
            kind = kind.replace(word, letter)
        head, flat = f"{kind}{list(tensor.shape)}", tensor.flatten().contiguous()
        if is_close and tensor is next(filter(torch.is_floating_point, tensors.values())):
            places = [index * 7919 * 7919 % len(flat) for index in range(24)]
            return [head, [round(float(flat[place]), 7) for place in places]]
        return f"{head} {zlib.crc32(flat.view(torch.uint8).numpy().tobytes()):08x}"

    return {name: digest(torch.as_tensor(t)) for name, t in tensors.items() if name != "seq_len"}


def timm_processor(**options: Any) -> Any:
    """timm's NaFlex transform and collator, with NaFlexViT's settings."""
    half = (0.5, 0.5, 0.5)
    options = {"interpolation": "bicubic", "mean": half, "std": half, "max_seq_len": 576} | options
    transform = create_transform(naflex=True, patchify=True, **options)
    collate = NaFlexCollator(options["max_seq_len"])
    return lambda images: collate([(transform(image.convert("RGB")), 0) for image in images])[0]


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
    tolerance = TOLERANCES.get(kind_of(recipe))
    more |= {"tolerance": tolerance} if tolerance else {}
    return {
        "recipe": recipe,
        **more,
        "pictures": batch,
        "tensors": digests(tensors, bool(tolerance)),
    }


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
                tensors = reference(TRANSFORMERS[name], backend)(images)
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
    cases.append(case(config, CONFIG_BATCH, timm_processor(patch_size=32, **settings)(images)))
    arguments = {"patch_size": 8, "max_seq_len": 99, "patchify_channels_last": False}
    tensors = timm_processor(**arguments, **settings)(images)
    return [*cases, case(config | {"model_args": arguments}, CONFIG_BATCH, tensors)]


def joined(config: Json, batch: list[Spec], backend: str = "") -> tuple[list[Spec], Json | None]:
    """A batch and its tensors, or its first picture's if Python cannot join them, or None."""
    for specs in (batch, batch[:1]):
        with contextlib.suppress(ValueError, RuntimeError):
            return specs, reference(config, backend)([picture(spec) for spec in specs])
    return batch[:1], None


def class_cases() -> list[Json]:
    """Every class at its defaults."""
    stems = [stem for stem, kind in kinds().items() if kind != "timm"]
    return [case(of(stem), *joined(of(stem), CONFIG_BATCH)) for stem in stems]


def shapes() -> list[list[Spec]]:
    generator = random.Random(1)
    sides = [round(2 ** generator.uniform(2.5, 8.5)) for _ in range(60)]
    sizes = [(64, 64), (48, 96), (40, 64), (200, 100), *zip(sides[::2], sides[1::2], strict=True)]
    specs = [(w, h, 3, generator.choice([1, 1, 3, 5, 6])) for w, h in sizes]
    return [list(specs[at : at + 2]) for at in range(0, len(specs), 2)]


def small_cases() -> list[Json]:
    """For each batch of `shapes`, its number of pictures and a checksum; null if Python fails."""
    cases = []
    for config in SMALL:
        if kind_of(config) in TOLERANCES:
            results = [joined(config, batch) for batch in shapes()[::3]]
            cases += [case(config, batch, tensors) for batch, tensors in results if tensors]
            continue
        has_pillow = hasattr(transformers, f"{config.get('image_processor_type')}Pil")
        # That backend ignores this key, and so its resampler is refused.
        has_pillow &= "patch_expand_factor" not in config
        for resampler, backend in [(None, ""), ("pillow", "Pil")][: 1 + has_pillow]:
            sums = []
            for batch in shapes():
                specs, tensors = joined(config, batch, backend)
                text = tensors and json.dumps(
                    digests(tensors), sort_keys=True, separators=(",", ":")
                )
                sums.append([len(specs), text and f"{zlib.crc32(text.encode()):08x}"])
            cases.append({"recipe": config, "resampler": resampler, "sums": sums})
    return cases


def dtype_cases() -> list[Json]:
    cases = []
    for config in (of("CLIP"), of("Siglip2"), of("Detr", size=EDGES), of("Llama4", size=32)):
        batch, tensors = joined(config, CONFIG_BATCH)
        for name, dtype in (("f16", torch.float16), ("bf16", torch.bfloat16)):
            cast = transformers.BatchFeature(tensors).to(dtype)
            cases.append(case(config, batch, cast, dtype=name))
    return cases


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


def tie_cases() -> list[Json]:
    """The grids of pictures that leave a rule with ties, which Python's last bits settle."""
    minicpm, sides = transformers.MiniCPMV4_6ImageProcessor(), range(300, 1500, 150)
    sizes = [(side * across // 6, side) for side in sides for across in (2, 3, 4, 6, 9, 12, 18)]
    grids = [minicpm.get_sliced_grid((h, w), 9, 448) or [1, 1] for w, h in sizes]
    squares = [(side, side) for side in range(20, 2400, 31)] + sizes
    patches = [[side // 14 for side in muse.smart_resize(h, w, 28, 4096)] for w, h in squares]
    return [
        {"recipe": of("MiniCPMV4_6"), "sizes": sizes, "tiles": grids},
        {"recipe": of("MuseGlimmer"), "sizes": squares, "patches": patches},
    ]


def main() -> None:
    # On more threads, torch sums a bilinear resize of floats in another order.
    torch.set_num_threads(1)
    libraries = (PIL, transformers, timm, torch, torchvision)
    sections: dict[str, list[Any]] = {
        "libraries": [f"{library.__name__} {library.__version__}" for library in libraries],
        "named": named_cases(),
        "configs": config_cases(),
        "classes": class_cases(),
        "shapes": shapes(),
        "small": small_cases(),
        "dtypes": dtype_cases(),
        "crops": crop_cases(),
        "crop_means": crop_means(),
        "grids": grid_cases(),
        "ties": tie_cases(),
    }
    lists = [
        f'"{name}": [\n' + ",\n".join(map(json.dumps, cases)) + "\n]"
        for name, cases in sections.items()
    ]
    (HERE / "expected.json").write_text("{\n" + ",\n".join(lists) + "\n}\n")


if __name__ == "__main__":
    main()
