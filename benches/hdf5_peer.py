"""h5py's side of benches/hdf5.rs: it writes the files, and reads them with two processes.

hdf5_peer.py embeddings FILE COMPRESSION PRECISION
hdf5_peer.py keys FILE COUNT
hdf5_peer.py read FILE      one pass for each line of input; prints its seconds and bytes
"""

import multiprocessing
import sys
import time
from functools import cache, partial

import h5py
import numpy as np
from numpy.typing import NDArray

PROTEINS = 120
WIDTH = 1280


def write_embeddings(path: str, compression: str, precision: str) -> None:
    """Write (1, L, 1280) float32 arrays that a model of `precision` made, in h5py's own chunks."""
    rng = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        for index in range(PROTEINS):
            values = rng.standard_normal((1, rng.integers(50, 600), WIDTH), np.float32)
            data = values.astype(precision).astype(np.float32)
            file.create_dataset(f"P{index:05}", data=data, compression=compression)


def write_keys(path: str, count: int) -> None:
    """Write one group of `count` tiny datasets, in h5py's default format."""
    with h5py.File(path, "w") as file:
        for index in range(count):
            file[f"UniRef50_A0A{index:07}"] = np.int32([index])


@cache
def opened(path: str) -> h5py.File:
    return h5py.File(path, "r")


def read(path: str, key: str) -> NDArray[np.float32]:
    return np.asarray(opened(path)[key][()])


def serve(path: str) -> None:
    with h5py.File(path, "r") as file:
        keys = list(file)
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        for _ in sys.stdin:
            start = time.perf_counter()
            arrays = list(pool.imap(partial(read, path), keys))
            print(time.perf_counter() - start, sum(array.nbytes for array in arrays), flush=True)
            del arrays


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["embeddings", path, compression, precision]:
            write_embeddings(path, compression, precision)
        case ["keys", path, count]:
            write_keys(path, int(count))
        case ["read", path]:
            serve(path)
        case _:
            sys.exit(__doc__)
