"""The programs of examples/python, under the real torchrun and the real Ray."""

import json
import shutil
import socket
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import patchfeed
import pyarrow.parquet as pq
import torch
from support import ROOT, output


def torchrun(ranks, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", f"--master-port={port}"]
    launch += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1"]
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
    said = output(*launch, ROOT / "examples/python/train.py", *arguments, **loopback)
    return [json.loads(line) for line in said.splitlines() if line.startswith("{")]


def test_training_stops_on_two_ranks_and_resumes_on_three(photos, paths, tmp_path):
    checkpoint = tmp_path / "checkpoint.pt"
    arguments = (photos, checkpoint, "--batch-size=2", "--epochs=2")
    before = torchrun(2, *arguments, "--stop-after=3")
    stopped = torch.load(checkpoint)
    assert (stopped["loader"]["epoch"], stopped["loader"]["next"]) == (0, 12)
    after = torchrun(3, *arguments)

    for epoch in range(2):
        seen = [key for step in before + after if step["epoch"] == epoch for key in step["keys"]]
        assert sorted(seen) == paths
    # The first epoch had 8 samples left, and the second has 20. Both leave the last rank short.
    assert Counter(step["rank"] for step in after) == {0: 6, 1: 6, 2: 6}
    assert [(it["rank"], it["epoch"]) for it in after if not it["keys"]] == [(2, 0), (2, 1)]
    for name, weights in torch.load(checkpoint)["model"].items():
        assert weights.isfinite().all()
        assert not weights.equal(stopped["model"][name])


def test_ray_data_gives_each_file_a_row(photos, tmp_path):
    folder = shutil.copytree(photos, tmp_path / "photos")
    (folder / "bad.jpg").write_bytes(b"not a picture")
    # Without this file Ray asks the clouds' metadata services where it runs, and without
    # the last variable it finds its own address by way of a public DNS server's.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    alone = {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ADDRESS": "local"}
    alone["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    start = """if True:
        import ray, runpy, sys
        _, scratch, *sys.argv = sys.argv
        ray.init(num_cpus=2, include_dashboard=False, object_store_memory=10**8, _temp_dir=scratch)
        runpy.run_path(sys.argv[0], run_name="__main__")
    """
    # Its sockets need a short path.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        example = ROOT / "examples/python/ray_data.py"
        output("-c", start, scratch, example, folder, tmp_path / "out", **alone)

    rows = {row["path"]: row for row in pq.read_table(tmp_path / "out").to_pylist()}
    assert rows.pop(str(folder / "bad.jpg"))["error"].startswith("unsupported")
    assert sorted(map(Path, rows)) == sorted(folder.glob("*/*"))
    expected = patchfeed.Preprocessor("vit")(list(rows)).pixel_values.mean(axis=(2, 3))
    assert np.array_equal([row["embedding"] for row in rows.values()], expected)
    assert {row["error"] for row in rows.values()} == {""}
