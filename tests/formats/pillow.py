"""Write pillow.json: files of the kinds that the Rust tests cannot encode, with Pillow's pixels.

    python tests/formats/pillow.py

Needs Pillow, numpy, libwebp and libjpeg-turbo's jpegtran. Each entry is a name, the file in
hexadecimal, and the CRC-32 of its RGB pixels in sRGB, on black.
"""

import ctypes
import ctypes.util
import io
import itertools
import json
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

RANDOM = np.random.default_rng(1)
WHITE = np.array([0.9642, 1.0, 0.8249])
# Adobe RGB (1998) to D50 XYZ.
PRIMARIES = np.array([[0.6097, 0.2053, 0.1492], [0.3111, 0.6257, 0.0632], [0.0195, 0.0609, 0.7446]])


def picture(mode, width=37, height=35):
    """Rings, with a flat corner and a noisy one."""
    y, x = np.mgrid[:height, :width]
    rings = np.dstack(
        [128 + 120 * np.sin(np.hypot(x - 9 * n, y - 5 * n) / (2 + n)) for n in range(4)]
    )
    rings[:16, :16] = 200
    rings[-9:, -9:] = RANDOM.integers(0, 256, (9, 9, 4))
    return Image.fromarray(rings.astype(np.uint8)).convert(mode)


def save(image, kind, **options):
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def libwebp(image, **options):
    """Encode with the fields of WebPConfig that Pillow does not expose."""
    fields = {
        "method": 2,
        "strength": 8,
        "sharpness": 9,
        "normal_filter": 10,
        "packed_alpha": 12,
        "partitions": 18,
    }
    library = ctypes.CDLL(ctypes.util.find_library("webp"))
    config, frame, writer = (
        (ctypes.c_int32 * 64)(),
        (ctypes.c_uint64 * 64)(),
        (ctypes.c_uint64 * 4)(),
    )
    library.WebPConfigInitInternal(config, 0, ctypes.c_float(30), 0x200)
    for name, value in options.items():
        config[fields[name]] = value
    frame[1] = image.width | image.height << 32
    frame[12] = ctypes.cast(library.WebPMemoryWrite, ctypes.c_void_p).value
    frame[13] = ctypes.addressof(writer)
    assert library.WebPPictureImportRGBA(frame, image.convert("RGBA").tobytes(), 4 * image.width)
    assert library.WebPEncode(config, frame)
    return ctypes.string_at(writer[0], writer[1])


def webps():
    for quality, method in [(0, 4), (40, 0), (75, 4), (100, 6)]:
        yield f"quality {quality}", save(picture("RGB"), "WEBP", quality=quality, method=method)
    for size in [(16, 16), (9, 40), (66, 10)]:
        yield f"size {size}", save(picture("RGB", *size), "WEBP")
    yield "one pixel", save(picture("RGB").resize((1, 1)), "WEBP")
    yield "alpha", save(picture("RGBA"), "WEBP")
    yield "raw alpha", libwebp(picture("RGBA", 20, 20), packed_alpha=0)
    yield "simple filter", libwebp(picture("RGB"), normal_filter=0, strength=90)
    yield "no filter", libwebp(picture("RGB"), strength=0)
    yield "sharp filter", libwebp(picture("RGB"), sharpness=5, strength=100)
    yield "four partitions", libwebp(picture("RGB", 20, 90), partitions=2, method=2)
    small = Image.new("RGBA", (37, 35))
    small.paste(picture("RGBA", 12, 10), (6, 8))
    for lossless in (False, True):
        later = {"save_all": True, "append_images": [small.rotate(90)]}
        yield (
            f"small first frame, lossless {lossless}",
            save(small, "WEBP", lossless=lossless, **later),
        )


def lossless_webps():
    """One to predict, one to copy from, and palettes of each packing."""
    y, x = np.mgrid[:48, :64]
    waves = [128 + 100 * np.sin((x * across + y * down) / 9) for across, down in np.ndindex(2, 2)]
    grain = np.random.default_rng(2).integers(0, 3, (48, 64, 4))
    rich = Image.fromarray(
        (np.dstack(waves[::-1]) * (x * y % 7 < 6)[..., None] + grain).astype(np.uint8)
    )
    tiled = Image.fromarray(np.tile(np.asarray(rich)[:17, :19, :3], (3, 4, 1)))
    few = {f"{n} colours": rich.resize((37, 21)).quantize(n).convert("RGB") for n in (2, 4, 13, 40)}
    for name, image in {"waves": rich, "copies": tiled, **few}.items():
        yield name, save(image, "WEBP", lossless=True, method=6, quality=90)


def lossless_jpeg(grey):
    """Differences from the left, each size with a code of four bits."""
    values = np.asarray(grey).astype(int)
    steps = np.diff(values, axis=1, prepend=np.append(128, values[:-1, 0])[:, None])
    bits = ""
    for step in steps.ravel().tolist():
        size = abs(step).bit_length()
        bits += f"{size:04b}" + f"{(step - (step < 0)) % 512:09b}"[9 - size :]
    bits += "1" * (-len(bits) % 8)
    frame = struct.pack(">HHBHHB", 0xFFC3, 11, 8, grey.height, grey.width, 1) + b"\1\x11\0"
    table = b"\xff\xc4\0\x1c\0" + bytes([0, 0, 0, 9] + [0] * 12 + list(range(9)))
    data = int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")
    return b"\xff\xd8" + frame + table + b"\xff\xda\0\x08\1\1\0\1\0\0" + data + b"\xff\xd9"


def jpegs():
    for mode, progressive in itertools.product(["L", "RGB", "CMYK"], [False, True]):
        yield (
            f"{mode}, progressive {progressive}",
            save(picture(mode), "JPEG", progressive=progressive),
        )
    yield "stored as RGB", save(picture("RGB"), "JPEG", keep_rgb=True)
    yield "restarts", save(picture("RGB"), "JPEG", subsampling=1, restart_marker_blocks=2)
    yield "lossless", lossless_jpeg(picture("L", 20, 18))
    plain = save(picture("RGB"), "JPEG")
    yield "arithmetic", subprocess.check_output(["jpegtran", "-arithmetic"], input=plain)


def tiffs():
    page = picture("L", 150, 20).point(lambda grey: 255 * (grey > 128)).convert("1")
    yield "Huffman fax", save(page, "TIFF", compression="tiff_ccitt")
    for flags in (0, 1, 5):
        yield (
            f"group 3, options {flags}",
            save(page, "TIFF", compression="group3", tiffinfo={292: flags}),
        )
    yield "group 4", save(page, "TIFF", compression="group4", tiffinfo={278: 7})
    yield (
        "group 4, low bit first",
        save(page, "TIFF", compression="group4", tiffinfo={262: 0, 266: 2}),
    )
    for mode in ("L", "RGB", "YCbCr", "CMYK"):
        yield (
            f"JPEG of {mode}",
            save(picture(mode, 20, 20), "TIFF", compression="jpeg", tiffinfo={278: 16}),
        )
    for mode, predictor in [("RGB", 2), ("I", 2), ("F", 3), ("PA", 1)]:
        options = {"compression": "tiff_lzw", "tiffinfo": {317: predictor}}
        yield f"LZW of {mode}", save(picture(mode, 18, 12), "TIFF", **options)


def numbers(values):
    return np.rint(np.asarray(values) * 65536).astype(">i4").tobytes()


def words(values, size=2):
    return np.rint(np.clip(values, 0, 1) * (256**size - 1)).astype(f">u{size}").tobytes()


def profile(space, connection, tags, version=2, kind=b"mntr"):
    at, index, data = 132 + 12 * len(tags), b"", b""
    for name, tag in tags.items():
        index += name.encode() + struct.pack(">II", at + len(data), len(tag))
        data += tag + bytes(-len(tag) % 4)
    head = struct.pack(
        ">I4xB3x4s4s4s12x4s28x", at + len(data), version, kind, space, connection, b"acsp"
    )
    return (head + numbers(WHITE)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + index + data


def parametric(kind, *values):
    return b"para" + struct.pack(">4xH2x", kind) + numbers(values)


def sampled(values):
    return b"curv" + struct.pack(">4xI", len(values)) + words(values)


def table(function, inputs, nodes, size=2):
    """A lut8 or lut16 tag with straight curves."""
    grid = np.array(
        [function(np.array(p)) for p in itertools.product(np.linspace(0, 1, nodes), repeat=inputs)]
    )
    outputs, line = grid.shape[1], words(np.linspace(0, 1, 256 if size == 1 else 2), size)
    head = b"mft%d" % size + struct.pack(">4x3Bx", inputs, outputs, nodes) + numbers(np.eye(3))
    return head + b"\0\2\0\2" * (size - 1) + line * inputs + words(grid, size) + line * outputs


def press(ink):
    c, m, y, k = ink
    return [
        0.97 * (1 - 0.3 * c - 0.35 * m - 0.08 * y) * (1 - 0.7 * k) + 0.02,
        0.5 + (m - c) / 6,
        0.5 + (y - c) / 6,
    ]


def matrix_profile(curve):
    tags = {
        f"{name}XYZ": b"XYZ \0\0\0\0" + numbers(PRIMARIES[:, n]) for n, name in enumerate("rgb")
    }
    return profile(b"RGB ", b"XYZ ", tags | {f"{name}TRC": curve for name in "rgb"})


LIFTED = parametric(2, 2.2, 0.96, 0.02, 0.03)


def profiles():
    curves = {
        "gamma": b"curv" + struct.pack(">4xIH", 1, 461),
        "samples": sampled(np.linspace(0, 1, 40) ** 2.1),
        "toe": parametric(3, 2.4, 0.948, 0.052, 0.077, 0.04),
        "offset": parametric(2, 2.2, 0.98, 0.0, 0.03),
    }
    for name, curve in curves.items():
        yield f"matrix, {name}", "RGB", matrix_profile(curve)
        yield f"grey, {name}", "L", profile(b"GRAY", b"XYZ ", {"kTRC": curve})
    yield "grey, lifted black", "L", profile(b"GRAY", b"XYZ ", {"kTRC": LIFTED})
    yield "grey in Lab", "L", profile(b"GRAY", b"Lab ", {"kTRC": curves["gamma"]})


def table_profiles():
    yield "lifted black", "RGB", matrix_profile(LIFTED)
    forward = table(press, 4, 3)
    back = table(lambda lab: [0.7 * (1 - lab[0])] * 3 + [1 - lab[0]], 3, 2)
    tags = {"A2B0": forward, "A2B1": forward, "B2A0": back}
    yield "press", "CMYK", profile(b"CMYK", b"Lab ", tags, kind=b"prtr")
    yield (
        "perceptual press",
        "CMYK",
        profile(b"CMYK", b"Lab ", {"A2B0": table(press, 4, 2, 1)}, kind=b"prtr"),
    )
    yield (
        "RGB table",
        "RGB",
        profile(b"RGB ", b"XYZ ", {"A2B1": table(lambda rgb: PRIMARIES @ rgb**2 / 2, 3, 5)}),
    )
    line = sampled([])
    cube = bytes([2, 2, 2] + [0] * 13 + [2, 0, 0, 0]) + words(
        list(itertools.product([0, 1], repeat=3))
    )
    steps = [3 * line, numbers(PRIMARIES / 2) + bytes(12), 3 * parametric(0, 1.5), cube, 3 * line]
    offsets = itertools.accumulate(map(len, steps[:-1]), initial=32)
    tag = b"mAB " + struct.pack(">4xBB2x5I", 3, 3, *offsets) + b"".join(steps)
    yield "version 4 steps", "RGB", profile(b"RGB ", b"XYZ ", {"A2B0": tag}, version=4)


def profiled(name, mode, icc):
    return name, save(
        Image.frombytes(mode, (8, 8), RANDOM.bytes(64 * len(mode))), "TIFF", icc_profile=icc
    )


def shown(file):
    image = Image.open(io.BytesIO(file))
    if icc := image.info.get("icc_profile"):
        source, intent, flags = (
            ImageCms.ImageCmsProfile(io.BytesIO(icc)),
            0,
            ImageCms.Flags.HIGHRESPRECALC,
        )
        if source.profile.is_intent_supported(1, ImageCms.Direction.INPUT):
            intent, flags = 1, flags | ImageCms.Flags.BLACKPOINTCOMPENSATION
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.buildTransform(source, srgb, image.mode, "RGB", intent, flags).apply(image)
    return Image.fromarray(np.asarray(image.convert("RGBA").convert("RGBa"))[..., :3])


groups = {
    "webp": webps(),
    "jpeg": jpegs(),
    "tiff": tiffs(),
    "icc": itertools.starmap(profiled, profiles()),
}
# Tables may be one level off, so Pillow's pixels are kept whole.
groups["icc table"] = list(itertools.starmap(profiled, table_profiles()))
groups["answer"] = [(name, save(shown(file), "PNG")) for name, file in groups["icc table"]]
groups["webp, lossless"] = lossless_webps()
entries = [
    [f"{group}: {name}", file.hex(), zlib.crc32(shown(file).tobytes())]
    for group, files in groups.items()
    for name, file in files
]
Path(__file__).with_suffix(".json").write_text(json.dumps(entries, indent=2) + "\n")
