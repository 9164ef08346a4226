"""Print the first checksum of each row of main.rs: that of the tensors that Pillow gives.

    python tests/checksums/pillow.py

Needs cargo, and the packages of tests/recipes/expected.py, whose `jtp3` it uses.
"""

import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageCms, ImageOps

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
