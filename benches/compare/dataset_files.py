"""Writes the same labelled pictures as loose files, and as Parquet, zip and tar shards."""

import io
import json
import tarfile
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

SHARDS = 4
CLASSES = 10
# What the hub's Parquet files of pictures have.
ROWS_PER_GROUP = 100


@dataclass(frozen=True)
class Row:
    stem: str
    label: int
    picture: bytes
    extension: str = "jpg"


def write_loose(path: Path, rows: Sequence[Row]) -> None:
    for row in rows:
        file = path / str(row.label) / f"{row.stem}.{row.extension}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(row.picture)


def write_parquet(path: Path, rows: Sequence[Row], per_group: int = ROWS_PER_GROUP) -> None:
    images = [{"bytes": row.picture, "path": f"{row.stem}.{row.extension}"} for row in rows]
    features = {"image": {"_type": "Image"}, "label": {"dtype": "int64", "_type": "Value"}}
    table = import_module("pyarrow").table(
        {"image": images, "label": [row.label for row in rows]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    # A dictionary would hold each repeated photo once, which no real dataset's does.
    import_module("pyarrow.parquet").write_table(
        table, path, row_group_size=per_group, compression="snappy", use_dictionary=False
    )


def write_zip(path: Path, rows: Sequence[Row]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for row in rows:
            archive.writestr(f"{row.label}/{row.stem}.{row.extension}", row.picture)


def write_tar(path: Path, rows: Sequence[Row]) -> None:
    with tarfile.open(path, "w") as archive:
        for row in rows:
            for extension, data in ((row.extension, row.picture), ("cls", str(row.label).encode())):
                member = tarfile.TarInfo(f"{row.stem}.{extension}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))


WRITERS: dict[str, Callable[[Path, Sequence[Row]], None]] = {
    "loose": write_loose,
    "parquet": write_parquet,
    "zip": write_zip,
    "tar": write_tar,
}


def write(folder: Path, photos: Sequence[Path], count: int) -> None:
    """Fills `folder`/KIND with `count` rows, which repeat the JPEG `photos`."""
    pictures = [photo.read_bytes() for photo in photos[:count]]
    rows = [Row(f"{n:06}", n % CLASSES, pictures[n % len(pictures)]) for n in range(count)]
    for kind, writer in WRITERS.items():
        (folder / kind).mkdir(parents=True)
        for n in range(SHARDS):
            shard = rows[n * count // SHARDS : (n + 1) * count // SHARDS]
            writer(folder / kind / f"{n}.{kind}", shard)


def multiply(folder: Path, target: Path, times: int) -> None:
    """Fills `target` with hard links to each of `folder`'s shards, under `times` names."""
    target.mkdir(parents=True)
    for shard in folder.iterdir():
        for copy in range(times):
            (target / f"{copy}-{shard.name}").hardlink_to(shard)
