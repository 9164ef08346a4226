"""Epochs of patchfeed or datago: `python_epoch.py np|pt|datago LIST WORKERS BATCH_SIZE`.

As in torch_epoch.py, each line of input starts an epoch. Nothing is loaded between epochs.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, Literal


def ours(kind: Literal["np", "pt"], listing: str, workers: int, size: int) -> Iterator[Any]:
    import patchfeed

    # One that was kept would prefetch its next epoch off the clock, so its start is timed too.
    options: dict[str, Any] = {"batch_size": size, "workers": workers, "epochs": 1}
    with patchfeed.Loader(f"@{listing}", "jtp3", return_tensors=kind, **options) as loader:
        yield from (batch.tensors["patches"] for batch in loader)


def datago(listing: str, workers: int, size: int) -> Iterator[Any]:
    """It resizes and crops to the nearest of its own shapes, of about the budget's area."""
    import numpy as np
    from python_loaders import BUDGET, SIDE, cut

    os.environ["DATAGO_MAX_TASKS"] = str(workers)
    paths = Path(listing).read_text().splitlines()
    shapes = {"default_image_size": SIDE * int(BUDGET**0.5), "downsampling_ratio": SIDE}
    ratios = {"min_aspect_ratio": 0.5, "max_aspect_ratio": 2.0}
    config = {
        "source_type": "file",
        "source_config": {"root_path": str(Path(paths[0]).parent), "random_sampling": False},
        "image_config": {"crop_and_resize": True, "image_to_rgb8": True, **shapes, **ratios},
        "limit": len(paths),
        "samples_buffer_size": size,
    }
    client = import_module("datago").DatagoClient(json.dumps(config))
    pictures = (sample.image.to_numpy_array() for sample in iter(client.get_sample, None))
    # Some of its shapes are a little over the budget, and lose their last rows of patches.
    patches = (cut(it[: BUDGET // (it.shape[1] // SIDE) * SIDE]) for it in pictures)
    while batch := list(islice(patches, size)):
        yield np.stack(batch)
    client.stop()


def main(side: str, listing: str, workers: str, batch_size: str) -> None:
    expected = len(Path(listing).read_bytes().splitlines())
    arguments = (listing, int(workers), int(batch_size))
    for _ in sys.stdin:
        began = time.perf_counter()
        kind: Literal["np", "pt"] = "pt" if side == "pt" else "np"
        images = sum(map(len, datago(*arguments) if side == "datago" else ours(kind, *arguments)))
        rate = images / (time.perf_counter() - began)
        if images != expected:
            sys.exit(f"{side} gave {images} of {expected} pictures")
        print(json.dumps({"images_per_s": rate}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
