#!/usr/bin/env python3
"""Write tests/clips.json: what transformers makes of frames that any host can draw."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import transformers

AREA = {"size": {"shortest_edge": 400, "longest_edge": 9000}, "patch_size": 4}
SQUARE = {"size": {"height": 24, "width": 32}}
TILE = {"size": {"longest_edge": 60}, "max_image_size": {"longest_edge": 16}}
# Each class with its keys, and the number of frames in a video of 10 a second.
CASES: list[tuple[str, dict[str, Any], int]] = [
    ("Qwen2VL", AREA, 5),
    ("Qwen2VL", AREA | {"do_sample_frames": True, "num_frames": 22}, 50),
    ("Qwen3VL", AREA, 37),
    ("Qwen3VL", AREA | {"cap_pixels_per_frame": True, "max_video_tokens": 9}, 25),
    ("Glm46V", AREA, 14),
    ("Glm4v", AREA, 31),
    ("Cosmos3Edge", AREA, 9),
    ("Kimi_K25", {"patch_size": 4, "max_patches": 60, "do_sample_frames": False}, 6),
    ("Gemma4", {"patch_size": 2, "num_frames": 3}, 8),
    ("VideoMAE", {"size": {"shortest_edge": 24}, "crop_size": 20}, 5),
    ("VJEPA2", {"crop_size": 21}, 4),
    ("LlavaOnevision", SQUARE | {"do_sample_frames": True, "fps": 3}, 20),
    ("InternVL", SQUARE | {"do_sample_frames": True, "num_frames": 4}, 19),
    ("SmolVLM", TILE | {"do_sample_frames": True, "num_frames": 3, "fps": 1}, 60),
]


def frames(count: int) -> Any:
    """Frame n is the package tests' `pixel(x + 9n, y)`, at 50 x 30."""
    n, y, x = np.indices((count, 30, 50))
    x = x + 9 * n
    return np.stack([x, y, x * 7 + y * 13], axis=-1).astype(np.uint8)


def fingerprint(data: bytes) -> str:
    """Their count and their FNV-1a."""
    value = 0x811C9DC5
    for byte in data:
        value = (value ^ byte) * 0x01000193 & 0xFFFFFFFF
    return f"{len(data)}:{value}"


def case(stem: str, keys: dict[str, Any], count: int) -> str:
    about = {"total_num_frames": count, "fps": 10, "duration": count / 10}
    processor = getattr(transformers, name := f"{stem}VideoProcessor")(**keys)
    made = processor([frames(count)], video_metadata=[about], return_metadata=True)
    chosen = made.pop("video_metadata")[0].frames_indices
    arrays = {key: np.asarray(value) for key, value in made.convert_to_tensors("pt").items()}
    return json.dumps(
        {
            "recipe": {"video_processor_type": name, **keys},
            "video": {"frames": count, "fps": 10, "duration": count / 10},
            "chosen": [*map(int, range(count) if chosen is None else chosen)],
            "tensors": {key: [it.shape, fingerprint(it.tobytes())] for key, it in arrays.items()},
        }
    )


if __name__ == "__main__":
    rows = ",\n".join(case(*row) for row in CASES)
    (Path(__file__).parent.parent / "clips.json").write_text(f"[\n{rows}\n]\n")
