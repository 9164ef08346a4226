"""Shuffled epochs of a dataset library: `dataset_epoch.py LIBRARY FOLDER WORKERS BATCH_SIZE`.

A DataLoader gives stacked patches and labels, made by torchvision from each picture's bytes. As in
torch_epoch.py, each line of input starts an epoch, and the workers persist.
"""

import json
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

from python_loaders import Bytes
from torch.utils.data import DataLoader
from torch_epoch import loader_of_process

SHUFFLE_BUFFER = 100


def from_rows(rows: dict[str, list[Any]]) -> dict[str, list[Any]]:
    patches = [loader_of_process()(image["bytes"]) for image in rows["image"]]
    return {"patches": patches, "label": rows["label"]}


def from_members(members: dict[str, Any]) -> dict[str, Bytes | int]:
    return {"patches": loader_of_process()(members["jpg"]), "label": int(members["cls"])}


def hugging_face(files: list[str]) -> Any:
    """Parquet files. They are copied to an Arrow cache here, before any epoch is timed."""
    datasets = import_module("datasets")
    rows = datasets.load_dataset("parquet", data_files=files, split="train")
    return rows.cast_column("image", datasets.Image(decode=False)).with_transform(from_rows)


def webdataset(files: list[str]) -> Any:
    shards = import_module("webdataset").WebDataset(files, shardshuffle=len(files))
    return shards.shuffle(SHUFFLE_BUFFER).map(from_members)


def main(library: str, folder: str, workers: str, batch_size: str) -> None:
    files = sorted(map(str, Path(folder).iterdir()))
    is_indexed = library == "datasets"
    loader_of_process()
    loader = DataLoader(
        hugging_face(files) if is_indexed else webdataset(files),
        int(batch_size),
        shuffle=is_indexed,
        num_workers=int(workers),
        persistent_workers=True,
    )
    for _ in sys.stdin:
        began = time.perf_counter()
        images = sum(len(batch["patches"]) for batch in loader)
        rate = images / (time.perf_counter() - began)
        print(json.dumps({"images": images, "images_per_s": rate}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
