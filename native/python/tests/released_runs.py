"""Runs that a release and today's code both make, in names that the release documents.

    scripts/test-python --run native/python/tests/released_runs.py

That writes the folder `released`. Run it in a checkout of commit add8e97, not on today's code.
"""

import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import patchfeed
import pyarrow as pa
import pyarrow.parquet as pq
import transformers
from support import DEADLINE_SECONDS, Server, draw

STORED = Path(__file__).with_name("released").absolute()
RANDOM = {"recipe": "siglip2", "max_seq_len": 4, "random_crop": 0.3, "flip": 0.5}
FIVES = {**RANDOM, "batch_size": 5}
LOADERS = {
    "listed": {"inputs": "tars", **FIVES},
    "shuffled": {"inputs": "tars", "shuffle": 1, "shard": (1, 2), **FIVES},
    "blocks": {"inputs": "rows", "shuffle": 2, **FIVES},
    "weights": {
        "inputs": "tars",
        "weights": range(68),
        "num_samples": 30,
        "replacement": False,
        "seed": 3,
        **FIVES,
    },
    "sampler": {"inputs": "tars", "sampler": lambda _, epoch: range(epoch, 68, 2), **FIVES},
    "tokens": {"inputs": "tars", "recipe": "jtp3", "batch_tokens": 24, "shuffle": 4},
    "stream": {"inputs": "tars", "stream": True, "shuffle": 5, **FIVES},
    "stream of rows": {"inputs": "rows", "stream": True, "shuffle": 6, **FIVES},
}
EXPORTS = {
    "rows": ["rows", "--recipe=clip.json", "--dtype=f16", "--shuffle=7", "--batch-size=3"],
    "stream": [
        "hf://datasets/a/b/{00..33}.tar",
        "--recipe=clip.json",
        "--dtype=f16",
        "--shuffle=8",
        "--batch-size=3",
    ],
}
FAMILIES = ["CLIP", "Qwen2VL", "Idefics3", "Detr"]


def picture(number):
    draw(16 + 16 * (number % 3), 32, seed=number).save(buffer := io.BytesIO(), "BMP")
    return buffer.getvalue()


def write_inputs():
    """Into the working directory, which a server can also give as the hub's dataset a/b."""
    for folder in "tars", "rows":
        Path(folder).mkdir()
    for shard in range(34):
        with tarfile.open(f"tars/{shard:02}.tar", "w") as archive:
            for number in 2 * shard, 2 * shard + 1:
                header, data = tarfile.TarInfo(f"{number}.bmp"), picture(number)
                header.size = len(data)
                archive.addfile(header, io.BytesIO(data))
    shutil.copytree("tars", "datasets/a/b/resolve/main")
    for shard in range(2):
        ids = range(20 * shard, 20 * shard + 20)
        rows = pa.table({"image": list(map(picture, ids)), "id": ids})
        pq.write_table(rows, f"rows/{shard}.parquet", row_group_size=4)
    config = {"image_processor_type": "CLIPImageProcessor", "size": 32, "crop_size": 32}
    Path("clip.json").write_text(json.dumps(config))


def digest(*parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def of_tensors(tensors):
    return digest(*(tensors[name].tobytes() for name in sorted(tensors)))


def rest_of_epoch(name, state, sizes=None):
    """Each sample that comes after the position, with what it drew. `sizes` cut them anew."""
    with patchfeed.Loader(**LOADERS[name]) as loader:
        loader.load_state_dict(state)
        batches = [{"keys": np.array(batch.keys), **batch.tensors} for batch in loader]
    if sizes:
        whole = {name: np.concatenate([it[name] for it in batches]) for name in batches[0]}
        cut = {name: np.split(it, np.cumsum(sizes)[:-1]) for name, it in whole.items()}
        batches = [{name: it[at] for name, it in cut.items()} for at in range(len(sizes))]
    return [f"{' '.join(batch.pop('keys'))} {of_tensors(batch)}" for batch in batches]


def tensors_of(recipe):
    Path("recipe.json").write_text(recipe)
    return of_tensors(patchfeed.Preprocessor("recipe.json").batch([picture(2)]).tensors)


def export(name, out, url, *flags):
    """The names of the export's batches."""
    command = [os.environ["PATCHFEED_COMMAND"], "export", *EXPORTS[name], "--out", out, *flags]
    hub = {"HF_ENDPOINT": url, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    subprocess.run(command, env=os.environ | hub, check=True, timeout=DEADLINE_SECONDS)
    return sorted(path.name for path in Path(out).glob("*.safetensors"))


def contents(file):
    """A batch's keys, fields and tensors."""
    data = Path(file).read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    about = json.loads(data[8:end])["__metadata__"]
    return digest(about["keys"].encode(), about["fields"].encode(), data[end:])


def main():
    write_inputs()
    stored = {"positions": {}, "recipes": [], "exports": {}}
    for name, options in LOADERS.items():
        with patchfeed.Loader(**options) as loader:
            loader.set_epoch(1)
            list(islice(loader, 3))
            state = loader.state_dict()
        stored["positions"][name] = [state, rest_of_epoch(name, state)]
    for family in FAMILIES:
        processor = getattr(transformers, f"{family}ImageProcessor")()
        recipe = json.dumps(patchfeed.Preprocessor(processor).recipe)
        stored["recipes"].append([recipe, tensors_of(recipe)])
    with Server(Path.cwd()) as server:
        for name in EXPORTS:
            files = export(name, STORED / name, server.url)
            stored["exports"][name] = {file: contents(STORED / name / file) for file in files}
            # As a run that was stopped leaves it.
            for file in files[3:]:
                (STORED / name / file).unlink()
    (STORED / "stored.json").write_text(json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
