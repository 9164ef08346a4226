"""Who is timed, and how their work differs."""

from dataclasses import dataclass
from typing import Literal

Host = Literal["command", "python", "node"]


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
