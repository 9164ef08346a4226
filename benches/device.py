"""Whether a loader keeps a GPU's training step fed: `python benches/device.py FOLDER`.

It trains ViT-S/16 on the folder's pictures under `deit`, and prints each way's images per second.
"""

import sys
import time
from collections.abc import Callable, Iterator
from itertools import chain, islice, repeat
from typing import Any

import patchfeed
import timm
import torch

BATCH_SIZE, WARM_UP, STEPS, WORKERS = 256, 20, 100, 8


def ours(folder: str, **options: Any) -> Iterator[Any]:
    options |= {"batch_size": BATCH_SIZE, "drop_last": True, "workers": WORKERS, "shuffle": 1}
    with patchfeed.Loader(folder, "vit", augment="deit", return_tensors="pt", **options) as loader:
        for batch in chain.from_iterable(repeat(loader)):
            yield batch.to("cuda", non_blocking=True).normalize().tensors.pixel_values


def theirs(folder: str) -> Iterator[Any]:
    deit = {"auto_augment": "rand-m9-mstd0.5-inc1", "interpolation": "bicubic", "re_prob": 0.25}
    options = deit | {"re_mode": "pixel", "is_training": True, "num_workers": WORKERS}
    dataset = timm.data.ImageDataset(folder)
    loader = timm.data.create_loader(dataset, 224, BATCH_SIZE, pin_memory=True, **options)
    return (pixels for pixels, _ in chain.from_iterable(repeat(loader)))


def main(folder: str) -> None:
    model = timm.create_model("vit_small_patch16_224").cuda()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def train(batches: Iterator[Any], steps: int) -> float:
        began = time.perf_counter()
        for pixels in islice(batches, steps):
            with torch.autocast("cuda", torch.bfloat16):
                model(pixels).logsumexp(1).mean().backward()
            optimizer.step()
            optimizer.zero_grad()
        torch.cuda.synchronize()
        return steps * BATCH_SIZE / (time.perf_counter() - began)

    ways: dict[str, Callable[[], Any]] = {
        "one batch that stays on the GPU": lambda: repeat(next(ours(folder))),
        "patchfeed, floats": lambda: ours(folder),
        "patchfeed, pinned floats": lambda: ours(folder, pin_memory=True),
        "patchfeed, pinned bytes": lambda: ours(folder, dtype="u8", pin_memory=True),
        "timm's loader, with its prefetcher": lambda: theirs(folder),
    }
    for name, start in ways.items():
        batches = start()
        train(batches, WARM_UP)
        print(f"| {name} | {train(batches, STEPS):.0f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
