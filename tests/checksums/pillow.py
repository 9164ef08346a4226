"""Print Pillow's checksums: the first of each row of main.rs, and the section of steps.json.

    python tests/checksums/pillow.py

Needs cargo, and the packages of tests/recipes/expected.py, whose `jtp3` it uses.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
from functools import reduce
from pathlib import Path

from PIL import Image, ImageCms, ImageEnhance, ImageFilter, ImageOps
from torchvision.transforms.functional import adjust_hue

sys.path.insert(0, str(Path(__file__).parent.parent / "recipes"))
from expected import jtp3


def in_srgb(path: Path) -> Image.Image:
    image = ImageOps.exif_transpose(Image.open(path))
    if "icc_profile" not in image.info:
        return image
    return ImageCms.profileToProfile(
        image,
        io.BytesIO(image.info["icc_profile"]),
        ImageCms.createProfile("sRGB"),
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
        flags=ImageCms.Flags.HIGHRESPRECALC | ImageCms.Flags.BLACKPOINTCOMPENSATION,
    )


def after(image: Image.Image, step: dict) -> Image.Image:
    op, *numbers = step.values()
    enhancers = {"saturation": "Color", "brightness": "", "contrast": "", "sharpness": ""}
    names = {"flip": "mirror", "flip_vertical": "flip"}
    kind = Image.Resampling[step.get("filter", "nearest").upper()]
    match op:
        case "crop":
            return image.crop(*numbers)
        case "resize":
            return image.resize(step["size"], kind)
        case "turn":
            return image.rotate(-90, expand=True)
        case "affine":
            fill = tuple(step["fill"])
            return image.transform(image.size, Image.AFFINE, step["matrix"], kind, fillcolor=fill)
        case "hue":
            return adjust_hue(image, *numbers)
        case "grey":
            return ImageOps.grayscale(image).convert("RGB")
        case "solarize_add":
            return image.point(lambda level: level + step["add"] * (level < 128))
        case "blur":
            return image.filter(ImageFilter.GaussianBlur(*numbers))
        case _ if op in enhancers:
            return getattr(ImageEnhance, enhancers[op] or op.title())(image).enhance(*numbers)
    return getattr(ImageOps, names.get(op, op))(image, *numbers)


def fnv1a(data: bytes) -> int:
    state = 0xCBF2_9CE4_8422_2325
    for byte in data:
        state = (state ^ byte) * 0x100_0000_01B3 % 2**64
    return state


with tempfile.TemporaryDirectory() as folder:
    write = ["cargo", "test", "--test", "checksums", "--", "--ignored"]
    subprocess.run(write, env=os.environ | {"PICTURES": folder}, check=True, stdout=sys.stderr)
    for path in sorted(set(Path(folder).iterdir()) - {Path(folder, "table.json")}):
        tensors = jtp3([in_srgb(path)], 64)
        names = ("patches", "coords", "valid", "grid")
        print(f"{path.name} 0x{fnv1a(b''.join(tensors[name].tobytes() for name in names)):019_X}")
    start = Image.open(Path(folder, "plain.jpg")).resize((141, 93), Image.Resampling.BICUBIC)
    for _, steps in json.loads(Path(__file__).with_name("steps.json").read_text())["pillow"]:
        print(json.dumps([f"{fnv1a(reduce(after, steps, start).tobytes()):016x}", steps]))
