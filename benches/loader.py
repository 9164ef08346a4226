"""Times PyTorch's DataLoader on a source that does nothing. loader.rs runs this.

Usage: loader.py WORKERS BATCH_SIZE KEYS. Prints the microseconds per item of the best warm epoch,
first with the default collate and then with none.
"""

import sys
import time

from torch.utils.data import DataLoader


class Nothing:
    """Each item is its own index."""

    def __init__(self, keys: int) -> None:
        self.keys = keys

    def __len__(self) -> int:
        return self.keys

    def __getitem__(self, index: int) -> int:
        return index


def as_list(items: list[int]) -> list[int]:
    """Spares PyTorch the tensor and the shared memory of its default collate."""
    return items


def measure(workers: int, batch_size: int, keys: int, collate: bool) -> float:
    loader = DataLoader(
        Nothing(keys),
        batch_size=batch_size,
        shuffle=True,
        num_workers=workers,
        persistent_workers=workers > 0,
        collate_fn=None if collate else as_list,
    )
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        items = sum(len(batch) for batch in loader)
        seconds.append((time.perf_counter() - start) / items)
    return min(seconds[1:]) * 1e6


if __name__ == "__main__":
    workers, batch_size, keys = map(int, sys.argv[1:])
    for collate in (True, False):
        print(measure(workers, batch_size, keys, collate))
