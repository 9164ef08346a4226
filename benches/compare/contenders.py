"""Who is timed, and how their work differs."""

from dataclasses import dataclass
from typing import Literal

Host = Literal["command", "python", "node", "chromium", "rust"]


@dataclass(frozen=True)
class Contender:
    name: str
    host: Host
    decoding: str
    resize: str
    icc: str
    # What it needs from requirements.txt or package.json.
    packages: tuple[str, ...] = ()


EXACT = Contender("patchfeed", "command", "full", "Lanczos", "yes")
FAST = Contender("patchfeed --fast", "command", "reduced", "Lanczos", "after resize")
WASM_EXACT = Contender("patchfeed WASM", "node", "full", "Lanczos", "yes")
WASM_FAST = Contender("patchfeed WASM fast", "node", "reduced", "Lanczos", "after resize")
OURS = (EXACT, FAST, WASM_EXACT, WASM_FAST)

FLOOR = Contender("floor", "python", "1/8", "none", "no", ("pillow",))

VIPS = ("pyvips", "pyvips-binary")
PEERS = {
    peer.name: peer
    for peer in (
        Contender("pillow", "python", "full", "Lanczos", "yes", ("pillow",)),
        Contender("pillow-draft-noicc", "python", "reduced", "Lanczos", "no", ("pillow",)),
        Contender("torchvision", "python", "full", "Lanczos", "no", ("torch", "torchvision")),
        Contender("opencv-reduced", "python", "reduced", "area", "no", ("opencv-python-headless",)),
        Contender("pyvips", "python", "reduced", "Lanczos", "after resize", VIPS),
        Contender("pyvips-noicc", "python", "reduced", "Lanczos", "no", VIPS),
        Contender("sharp", "node", "reduced", "Lanczos", "yes", ("sharp",)),
        Contender("sharp-noicc", "node", "reduced", "Lanczos", "no", ("sharp",)),
        Contender("wasm-vips", "node", "reduced", "Lanczos", "after resize", ("wasm-vips",)),
    )
}

# Those that make 224 x 224 floats: by CLIP's recipe, or by a random resized crop for training.
CLIP = Contender("patchfeed clip", "command", "full", "bicubic", "no")
CROP = Contender("patchfeed crop", "command", "full", "bilinear", "no")
NODE_CLIP = Contender("patchfeed WASM clip", "node", "full", "bicubic", "no")
PAGE_CLIP = Contender("patchfeed clip in Chromium", "chromium", "full", "bicubic", "no")
OPTIONS = {
    CLIP: ("--recipe", "clip"),
    CROP: ("--recipe", "vit", "--random-crop", "0.08"),
}

TORCH, JS = ("torch", "torchvision"), ("@huggingface/transformers",)
# Each peer, and the one of ours that does its work on its host.
SMALL_PEERS = {
    Contender("torchvision clip", "python", "full", "bicubic", "no", TORCH): CLIP,
    Contender("torchvision crop", "python", "full", "bilinear", "no", TORCH): CROP,
    Contender("llm-multimodal", "rust", "full", "bicubic", "no"): CLIP,
    Contender("image + fast_image_resize", "rust", "full", "bicubic", "no"): CLIP,
    Contender("transformers.js", "node", "full", "bicubic", "yes", JS): NODE_CLIP,
    Contender("transformers.js in Chromium", "chromium", "full", "canvas", "yes", JS): PAGE_CLIP,
}
