"""Write rare.json: files of the formats that libraries decode, each with its reference's pixels.

    python tests/formats/rare.py

Needs Pillow, numpy, libjxl's cjxl and djxl, libavif's avifenc and avifdec, libheif's heif-enc,
and OpenJPEG's opj_compress.
Each entry is a name, the file, and a PNG of the upright picture that Pillow (JPEG XL: djxl) gives,
both in hexadecimal. The PNG keeps the alpha and the profile.
"""

import io
import json
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps


def picture(mode, width=21, height=13):
    """Ramps that differ in each channel, around an edge."""
    y, x, c = np.indices((height, width, 4))
    ramps = 40 + abs((x * (3 + c) + y * (7 - c) + 60 * c) % 300 - 150) + 50 * (x > y + 4)
    return Image.fromarray(ramps.astype(np.uint8)).convert(mode)


def save(image, kind, **options):
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def run(command, data, suffixes):
    """Run a tool that takes one file and writes another."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = (Path(folder, f"{n}.{suffix}") for n, suffix in enumerate(suffixes))
        source.write_bytes(data)
        paths = [target, source] if command.endswith(" -o") else [source, target]
        if command.startswith("opj"):
            paths = ["-i", source, "-o", target]
        subprocess.run([*command.split(), *paths], check=True, capture_output=True)
        return target.read_bytes()


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def wide_gamut():
    """The profile of one of pillow.json's files."""
    entries = json.loads(Path(__file__).with_name("pillow.json").read_text())
    file = next(entry[1] for entry in entries if entry[0] == "icc: matrix, gamma")
    return Image.open(io.BytesIO(bytes.fromhex(file))).info["icc_profile"]


def netpbm(magic, top, channels):
    samples = np.asarray(picture("RGB"))[..., :channels].astype(int) * top // 255
    head = f"P{magic}\n# a comment\n21 13\n{top}\n".encode()
    if magic < 4:
        return head + " ".join(map(str, samples.ravel())).encode() + b"\n"
    return head + samples.astype(">u2" if top > 255 else "u1").tobytes()


def tga_with_attributes(attributes):
    """32 bits a pixel, of which the header calls none alpha. The extension area may say more."""
    file = bytearray(save(picture("RGBA"), "TGA")[:-26])
    file[17] &= 0xF0
    if attributes is None:
        return bytes(file)
    area = struct.pack("<H492xB", 495, attributes)
    return bytes(file) + area + struct.pack("<2I", len(file), 0) + b"TRUEVISION-XFILE.\0"


def alpha_in_cells():
    """An AVIF grid of two cells, each with alpha of its own. No encoder at hand writes one."""

    def box(kind, *body):
        return struct.pack(">I4s", 8 + sum(map(len, body)), kind) + b"".join(body)

    def coded(image, **options):
        file = save(image, "AVIF", **options)
        config = file.index(b"av1C") + 4
        return file[file.index(b"mdat") + 4 :], box(b"av1C", file[config : config + 4])

    cells = [picture("RGB", 128, 64).crop((x, 0, x + 64, 64)) for x in (0, 64)]
    colours = [coded(cell, subsampling="4:4:4") for cell in cells]
    alphas = [coded(cell.getchannel("B"), subsampling="4:0:0") for cell in cells]
    items = [struct.pack(">4B2H", 0, 0, 0, 1, 128, 64)] + [data for data, _ in colours + alphas]
    kinds = [b"grid"] + [b"av01"] * 4
    properties = [
        *(box(b"ispe", struct.pack(">3I", 0, width, 64)) for width in (128, 64)),
        colours[0][1],
        alphas[0][1],
        box(b"auxC", bytes(4), b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0"),
    ]
    owned = [[1], [2, 3], [2, 3], [2, 4, 5], [2, 4, 5]]
    owners = [struct.pack(">HB", n, len(own)) + bytes(own) for n, own in enumerate(owned, 1)]
    names = [struct.pack(">B3xH2x4sx", 2, n, kind) for n, kind in enumerate(kinds, 1)]
    links = [box(b"auxl", struct.pack(">3H", cell + 2, 1, cell)) for cell in (2, 3)]

    def head(start):
        starts = start + np.cumsum([0, *map(len, items)])
        places = [
            struct.pack(">3H2I", n + 1, 0, 1, starts[n], len(item)) for n, item in enumerate(items)
        ]
        return box(b"ftyp", b"avif", bytes(4), b"avifmif1miaf") + box(
            b"meta",
            bytes(4),
            box(b"hdlr", bytes(8), b"pict", bytes(13)),
            box(b"pitm", struct.pack(">4xH", 1)),
            box(b"iloc", struct.pack(">4xBxH", 0x44, 5), *places),
            box(b"iinf", struct.pack(">4xH", 5), *(box(b"infe", name) for name in names)),
            box(b"iref", bytes(4), box(b"dimg", struct.pack(">4H", 1, 2, 2, 3)), *links),
            box(b"iprp", box(b"ipco", *properties), box(b"ipma", struct.pack(">4xI", 5), *owners)),
        )

    return head(len(head(0)) + 8) + box(b"mdat", *items)


def small():
    for mode in ("1", "L", "RGB"):
        yield f"Netpbm {mode}", save(picture(mode), "PPM")
    for magic, top, channels in [(2, 100, 1), (3, 255, 3), (5, 15, 1), (6, 1023, 3), (6, 65535, 3)]:
        yield f"P{magic} up to {top}", netpbm(magic, top, channels)
    for mode in ("RGB", "RGBA"):
        yield f"QOI {mode}", save(picture(mode), "QOI")
    for n, mode in enumerate(["L", "LA", "P", "RGB", "RGBA"]):
        yield f"TGA {mode}", save(picture(mode), "TGA", rle=n % 2, orientation=n // 2 % 2 * 2 - 1)
    for attributes in (None, 0, 3):
        yield f"TGA with attributes {attributes}", tga_with_attributes(attributes)
    for mode, inner in [("RGBA", "png"), ("P", "png"), ("RGBA", "bmp"), ("P", "bmp")]:
        source = "RGB" if mode == "P" else mode
        options = {"sizes": [(8, 8), (32, 32)], "bitmap_format": inner}
        yield (
            f"ICO of {inner} {mode}",
            save(picture(source, 32, 32).convert(mode), "ICO", **options),
        )


def jpeg2000s():
    for mode in ("L", "LA", "RGB", "RGBA"):
        yield f"lossless {mode}", save(picture(mode), "JPEG2000")
    yield "lossless codestream", save(picture("RGB"), "JPEG2000", no_jp2=True)
    for mode in ("LA", "RGBA"):
        yield f"lossless codestream {mode}", save(picture(mode), "JPEG2000", no_jp2=True)
    yield "lossless unnamed alpha", save(picture("RGBA"), "JPEG2000").replace(b"cdef", b"free")
    yield "lossless CMYK", save(picture("CMYK"), "JPEG2000")
    luma, *chroma = picture("YCbCr", 32, 16).split()
    planes = luma.tobytes() + b"".join(plane.reduce(2).tobytes() for plane in chroma)
    halved = "opj_compress -n 2 -mct 0 -F 32,16,3,8,u@1x1:2x2:2x2"
    yield "codestream of YCbCr", run(halved, planes, ("raw", "j2k"))
    options = {"tile_size": (16, 16), "num_resolutions": 2, "progression": "RPCL", "mct": 1}
    yield "lossless tiles", save(picture("RGB", 37, 35), "JPEG2000", **options)
    for rate in (2, 8):
        options = {"irreversible": True, "quality_layers": [rate], "mct": 1}
        yield f"lossy 1:{rate}", save(picture("RGB", 37, 35), "JPEG2000", **options)


def avifs():
    def avifenc(options, mode="RGB", size=(21, 13)):
        return run(f"avifenc {options}", save(picture(mode, *size), "PNG"), ("png", "avif"))

    for mode in ("RGB", "RGBA"):
        yield f"lossless {mode}", avifenc("--lossless", mode)
    for sampling in ("4:0:0", "4:2:0", "4:2:2", "4:4:4"):
        yield sampling, save(picture("RGB"), "AVIF", subsampling=sampling)
    yield "limited range", save(picture("RGB"), "AVIF", range="limited")
    yield "alpha", save(picture("RGBA"), "AVIF")
    yield "premultiplied", save(picture("RGBA"), "AVIF", alpha_premultiplied=True)
    yield "animation", save(picture("RGB"), "AVIF", save_all=True, append_images=[picture("1")])
    for orientation in range(2, 9):
        yield f"orientation {orientation}", save(picture("RGB"), "AVIF", exif=turned(orientation))
    xmp = b'<rdf:Description tiff:Orientation="6"/>'
    yield "orientation in XMP", save(picture("RGB"), "AVIF", xmp=xmp)
    yield "orientation in both", save(picture("RGB"), "AVIF", xmp=xmp, exif=turned(3))
    yield "alpha in cells", alpha_in_cells()
    yield "profile", save(picture("RGB"), "AVIF", icc_profile=wide_gamut())
    # Pillow's conversion of deep pictures is rough, and avifdec's is not.
    for reference in ("Pillow", "avifdec"):
        yield f"10 bits against {reference}", avifenc("--depth 10 --yuv 420 --cicp 1/13/1")
        yield f"12 bits against {reference}", avifenc("--depth 12 --cicp 9/13/9 --range limited")
    yield "YCgCo", avifenc("--cicp 1/13/8")
    yield "clean aperture", avifenc("--crop 2,2,10,8")
    yield "grid", avifenc("--grid 2x1 --yuv 420", size=(128, 64))


def jxls():
    def cjxl(distance, mode, kind="PNG", **options):
        source = save(picture(mode), kind, **options)
        return run(f"cjxl -d {distance}", source, (kind.lower(), "jxl"))

    for mode in ("L", "LA", "RGB", "RGBA"):
        yield f"lossless {mode}", cjxl(0, mode)
    yield "lossless profile", cjxl(0, "RGB", icc_profile=wide_gamut())
    yield "lossless 10 bits", run("cjxl -d 0", netpbm(6, 1023, 3), ("ppm", "jxl"))
    for name, gain in [("mask", 1), ("picture", 257)]:
        deep = Image.fromarray(np.asarray(picture("L")).astype(np.uint16) * gain)
        yield f"lossless 16-bit {name}", run("cjxl -d 0", save(deep, "PNG"), ("png", "jxl"))
    for mode in ("L", "RGB", "RGBA"):
        yield f"lossy {mode}", cjxl(1, mode)
    yield "a turned JPEG", cjxl(0, "RGB", "JPEG", exif=turned(6))


def shown(group, name, file):
    if name == "lossless 10 bits":
        # djxl 0.7 writes this depth rightly only as floats.
        floats = np.load(io.BytesIO(run("djxl", file, ("jxl", "npy"))))[0]
        file = save(Image.fromarray(np.rint(floats * 255).astype(np.uint8)), "PNG")
    elif group == "jxl":
        file = run("djxl", file, ("jxl", "png"))
    elif name.endswith("against avifdec"):
        file = run("avifdec --depth 16", file, ("avif", "png"))
    image = Image.open(io.BytesIO(file))
    # djxl has turned its picture already.
    image = image if group == "jxl" else ImageOps.exif_transpose(image)
    icc = image.info.get("icc_profile")
    image = image.convert("RGB") if image.mode == "CMYK" else image
    return save(image, "PNG", icc_profile=icc if icc == wide_gamut() else None, exif=b"")


groups = {
    "dib": [(mode, save(picture(mode), "DIB")) for mode in ("1", "P", "RGB")],
    "image": small(),
    "jpeg2000": jpeg2000s(),
    "avif": avifs(),
    "jxl": jxls(),
}
entries = [
    [f"{group}: {name}", file.hex(), shown(group, name, file).hex()]
    for group, files in groups.items()
    for name, file in files
]
# HEIC is for the caller's own decoder, and needs no answer.
heic = run("heif-enc -q 90 -o", save(picture("RGB", 64, 64), "PNG"), ("png", "heic"))
entries.append(["heic: plain", heic.hex(), ""])
Path(__file__).with_suffix(".json").write_text(json.dumps(entries, indent=2) + "\n")
