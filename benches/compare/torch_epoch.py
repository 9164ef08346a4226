"""Epochs of a PyTorch DataLoader that runs torchvision: `torch_epoch.py LIST WORKERS BATCH_SIZE`.

It runs one epoch for each line of input, and answers with its images per second. The workers
persist, so only the first epoch pays for starting them.
"""

import json
import os
import sys
import time
from functools import cache
from pathlib import Path

from python_loaders import Bytes, torchvision
from torch.utils.data import DataLoader

loader_of_process = cache(torchvision)


class Pictures:
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Bytes:
        return loader_of_process()(self.paths[index])


def main(listing: str, workers: str, batch_size: str) -> None:
    paths = [os.fsdecode(line) for line in Path(listing).read_bytes().splitlines()]
    # Imported before the workers fork, so that they share its memory, as in a training script.
    loader_of_process()
    loader = DataLoader(
        Pictures(paths), int(batch_size), num_workers=int(workers), persistent_workers=True
    )
    for _ in sys.stdin:
        began = time.perf_counter()
        images = sum(len(batch) for batch in loader)
        print(json.dumps({"images_per_s": images / (time.perf_counter() - began)}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
