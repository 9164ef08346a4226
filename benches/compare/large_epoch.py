"""Shuffled epochs for large.py: `large_epoch.py LIBRARY`.

Each line of input is a request. One with `files` starts a new loader on them, and each runs an
epoch, for a trainer that takes `pace` seconds over each batch.
"""

import json
import statistics
import sys
import time
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

WORKERS = 2
BATCH_SIZE = 64
# The default of `datasets`, and the usual one of webdataset.
SHUFFLE_BUFFER = 1000


def ours(files: list[str], options: dict[str, Any]) -> Any:
    options = {"batch_size": BATCH_SIZE, "workers": WORKERS, "shuffle": 1} | options
    return import_module("patchfeed").Loader(files, "jtp3", **options)


def from_row(row: dict[str, Any]) -> dict[str, Any]:
    return {"patches": import_module("torch_epoch").loader_of_process()(row["image"]["bytes"])}


def peer(library: str, files: list[str]) -> Any:
    module = import_module(library)
    if library == "datasets":
        rows = module.load_dataset("parquet", data_files=files, split="train", streaming=True)
        rows = rows.cast_column("image", module.Image(decode=False))
        rows = rows.shuffle(seed=1, buffer_size=SHUFFLE_BUFFER).map(
            from_row, remove_columns="image"
        )
    else:
        rows = module.WebDataset(files, shardshuffle=len(files)).shuffle(SHUFFLE_BUFFER)
        rows = rows.map(import_module("dataset_epoch").from_members)
    return import_module("torch.utils.data").DataLoader(rows, BATCH_SIZE, num_workers=WORKERS)


def labels(loader: Iterable[Any]) -> Iterator[list[int]]:
    for batch in loader:
        if isinstance(batch, dict):
            yield batch["label"].tolist()
        else:
            yield batch.targets["labels"].tolist()


def main(library: str) -> None:
    import_module(library)
    if library != "patchfeed":
        import_module("dataset_epoch")
        import_module("torch_epoch").loader_of_process()
    loader: Iterable[Any] = ()
    for request in map(json.loads, sys.stdin):
        began = time.perf_counter()
        if files := request.get("files"):
            is_ours = library == "patchfeed"
            loader = ours(files, request.get("options", {})) if is_ours else peer(library, files)
        waits, classes, images, last = [], [], 0, began
        for batch in labels(loader):
            waits.append(time.perf_counter() - last)
            classes.append(len(set(batch)))
            images += len(batch)
            time.sleep(request.get("pace", 0))
            last = time.perf_counter()
        answer = {"images": images, "seconds": last - began, "first": waits[0]}
        answer |= {"waits": sum(waits[1:]), "classes": statistics.mean(classes)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
