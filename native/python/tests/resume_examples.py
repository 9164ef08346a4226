"""Kills and resumes each framework's example on two ranks, with a dataset on a hub.

scripts/test-python --run native/python/tests/resume_examples.py FOLDER_OF_HUB_PY [NAME...]
"""

import json
import os
import re
import socket
import sys
import tempfile
from pathlib import Path

import patchfeed
from support import ROOT, draw, python

NAME, EPOCHS, BATCH_SIZE = "hf://datasets/owner/set", 3, 3
# Each run ends as it asks for this batch: in an epoch, after its end, and after its last batch.
# With the last two swapped, Lightning 2.6 skips an epoch of any loader.
STOPS = [["train", 0, 2], ["train", 1, 0], ["test", None, 0], None]
# Python imports this at its start, in every rank.
WATCHER = """
import json, os, sys
from patchfeed._loader import Epoch

def watched(epoch, deliver=Epoch.__next__):
    batch, ranks = deliver(epoch), sys.modules["torch.distributed"]
    split = "train" if "/train/" in batch.keys[0] else "test"
    place = [split, batch.epoch if split == "train" else None, batch.number]
    if place == json.loads(os.environ["STOP"]):
        ranks.barrier()
        os._exit(9)
    if split == "train":
        with open(f"{os.environ['SEEN']}{ranks.get_rank()}", "a") as seen:
            flips = [info["flip"] for info in batch.infos]
            print(json.dumps([batch.epoch, batch.keys, flips]), file=seen)
    return batch

Epoch.__next__ = watched
"""


def unbroken(rank):
    options = {"shuffle": 42, "flip": 0.5, "batch_size": BATCH_SIZE, "full_batches": True}
    loader = patchfeed.Loader(NAME, "vit", split="train", shard=(rank, 2), **options)
    batches = (batch for _ in range(EPOCHS) for batch in loader)
    return [[it.epoch, it.keys, [info["flip"] for info in it.infos]] for it in batches]


def run(name, folder, stop):
    """What it prints."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={port}"]
    torchrun += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1"]
    variables = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
    variables |= {"STOP": json.dumps(stop), "SEEN": str(folder / f"{name}-seen")}
    variables["PYTHONPATH"] = f"{folder}{os.pathsep}{os.environ['PYTHONPATH']}"
    example = [ROOT / f"examples/python/with_{name}.py", NAME, folder / name, "--save-every=1"]
    example += [f"--epochs={EPOCHS}", f"--batch-size={BATCH_SIZE}"]
    with python(*([] if name == "lightning" else torchrun), *example, **variables) as child:
        said, complaints = child.communicate()
    assert (child.returncode == 0) == (stop is None), complaints
    assert "patchfeed._errors" not in complaints, complaints
    return said + complaints


def main(folder, hub_folder, *names):
    sys.path.insert(0, hub_folder)
    from hub import hosting

    for split, count in {"train": 25, "test": 23}.items():
        for number in range(count):
            path = folder / f"set/{split}/{['cat', 'dog'][number % 2]}/{number}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            draw(40, 30, seed=number).save(path)
    (folder / "sitecustomize.py").write_text(WATCHER)
    with hosting(folder) as hub:
        os.environ |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(folder / "home")}
        for name in names or ["trainer", "accelerate", "lightning"]:
            said = "".join(run(name, folder, stop) for stop in STOPS)
            for rank in range(2):
                seen = (folder / f"{name}-seen{rank}").read_text().splitlines()
                assert [*map(json.loads, seen)] == unbroken(rank), f"{name}: {seen}\n{said}"
            assert set(re.findall(r"of (\d+) are right", said)) == {"23"}, said
            print(f"{name}: the samples of an unbroken run, and each of 23 scored once")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
