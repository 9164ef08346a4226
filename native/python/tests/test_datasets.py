import io
import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import patchfeed
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import delivered, exported, keys_of
from torchvision.datasets import ImageFolder


def write_tar(path, members):
    with tarfile.open(path, "w") as tar:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            tar.addfile(header, io.BytesIO(data))


@pytest.fixture
def kinds(tmp_path, photos, paths):
    """The same pictures, and one bad one, in each kind of dataset."""
    shutil.copytree(photos, tmp_path / "loose")
    (tmp_path / "loose/bee/bad.jpg").write_bytes(b"not a picture")
    names = sorted(str(it.relative_to(tmp_path)) for it in tmp_path.glob("loose/*/*"))
    files = [(tmp_path / name).read_bytes() for name in names]
    rows = [
        {"image": name, "n": n, "boxes": [[0.5, n]], "text": "é"} for n, name in enumerate(names)
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "rows.csv").write_text("image,n\n" + "".join(f"{name},007\n" for name in names))
    (tmp_path / "list.txt").write_text("\n".join(paths))
    table = pa.Table.from_pylist(
        [row | {"image": data} for row, data in zip(rows, files, strict=True)]
    )
    pq.write_table(table, tmp_path / "rows.parquet", row_group_size=4)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in names:
            archive.write(tmp_path / name, name)
    for shard in range(7):
        numbers = range(3 * shard, 3 * shard + 3)
        members = {
            f"{n}.{end}": data
            for n in numbers
            for end, data in [("jpg", files[n]), ("cls", b"007")]
        }
        write_tar(tmp_path / f"{shard}.tar", members)
    with h5py.File(tmp_path / "all.h5", "w") as file:
        file["n"] = range(len(files))
        pictures = file.create_dataset("jpeg", len(files), h5py.vlen_dtype(np.uint8))
        for n, data in enumerate(files):
            pictures[n] = np.frombuffer(data, np.uint8)
    return tmp_path


@pytest.mark.parametrize(
    "name",
    [
        *["{}/loose", "{}/loose/*/*.png", "@{}/list.txt", "{}/all.h5::jpeg"],
        *[
            f"{place}/{name}"
            for place in ("{}", "URL")
            for name in ("rows.jsonl", "rows.csv", "rows.parquet", "all.zip", "{0..6}.tar")
        ],
    ],
)
def test_each_kind_gives_what_the_command_gives(name, kinds, server):
    name = name.replace("{}", str(kinds)).replace("URL", server.url)
    options = {"shuffle": 3, "batch_size": 4, "max_seq_len": 16, "labels": True}
    found = delivered(patchfeed.Loader(name, return_tensors="pt", **options))
    assert found == exported(name, "--shuffle=3", "--batch-size=4", "--max-seq-len=16", "--labels")
    assert len(found[0]) >= 3


def test_the_pictures_column_is_named_or_plain(tmp_path, paths):
    (table := tmp_path / "two.csv").write_text(f"a,b\n{paths[0]},{paths[1]}\n")
    with pytest.raises(patchfeed.Error, match=r"a.*b"):
        patchfeed.Loader(table)
    assert keys_of(patchfeed.Loader(table, image_column="b")) == [paths[1]]


def test_nothing_is_left_out_without_a_word(tmp_path, paths, caplog):
    for nothing in (tmp_path, tmp_path / "missing"):
        with pytest.raises(patchfeed.Error, match=nothing.name):
            patchfeed.Loader(nothing)
    data = Path(paths[0]).read_bytes()
    write_tar(
        tmp_path / "a.tar",
        {"README": b"", "1.jpg": data, "1.npy": b"\x93\0", "2.jpg": data, "2.npy": b"\x93\0"},
    )
    for stream in (False, True):
        caplog.clear()
        loader = patchfeed.Loader(tmp_path / "a.tar", stream=stream)
        assert len(keys_of(loader)) == len(keys_of(loader)) == 2
        assert caplog.messages == [f"patchfeed: {note}" for note in loader.notes]
        assert len(loader.notes) == 2
        assert "npy" in loader.notes[1]


def test_a_class_folder_is_numbered_as_torchvision_does(photos):
    dataset, theirs = patchfeed.ClassFolder(photos), ImageFolder(photos)
    assert dataset.classes == theirs.classes
    assert [(key, fields["label"]) for key, fields in dataset] == theirs.samples

    some = dataset.select(np.array([19, 0, 8]))
    (batch,) = patchfeed.Loader(some, shuffle=1)
    found = sorted(zip(batch.keys, (fields["label"] for fields in batch.fields), strict=True))
    assert found == [theirs.samples[index] for index in (0, 8, 19)]
    assert (some.classes, some[-1]) == (dataset.classes, dataset[19])
    for index in (-1, 20):
        with pytest.raises(patchfeed.OptionError, match=str(index)):
            dataset.select([index])


def stream(server, **options):
    shards = f"{server.url}/{{0..6}}.tar"
    return patchfeed.Loader(shards, stream=True, batch_size=5, max_seq_len=4, **options)


def test_a_stream_opens_nothing_early_and_gives_each_sample_once(kinds, server):
    ranks = [stream(server, shuffle=1, shard=(rank, 2), even_batches=False) for rank in range(2)]
    assert server.requests == []
    everything = sorted(keys_of(patchfeed.Loader(f"{server.url}/{{0..6}}.tar")))
    epochs = [keys_of(ranks[0]) + keys_of(ranks[1]) for _ in range(2)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == everything
    assert epochs[0] != epochs[1]
    assert sum(rank.stats()["items"] for rank in ranks) == 40
    with pytest.raises(TypeError, match="no length"):
        len(ranks[0])


def test_a_stream_resumes_after_any_batch(kinds, server):
    loader = stream(server, shuffle=1)
    loader.set_epoch(3)
    steps = [(batch, loader.state_dict()) for batch in loader]
    assert [(batch.epoch, batch.number) for batch, _ in steps] == [(3, n) for n in range(5)]
    for taken, (_, state) in enumerate(steps, 1):
        resumed = stream(server, shuffle=1)
        resumed.load_state_dict(state)
        resumed.set_epoch(3)
        assert keys_of(resumed) == keys_of(batch for batch, _ in steps[taken:])
        assert resumed.state_dict() == loader.state_dict()
    assert [next(iter(loader)).epoch for _ in range(2)] == [4, 5]
    with pytest.raises(patchfeed.OptionError, match="seed 2"):
        stream(server, shuffle=2).load_state_dict(state)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"seed": 0}, "seed"),
        ({"sampler": [0]}, "sampler"),
        ({"prefetch": 0}, "prefetch"),
        ({"shuffle": 2**60}, "seed"),
    ],
)
def test_a_stream_refuses_what_it_cannot_keep(options, text, server):
    with pytest.raises(patchfeed.OptionError, match=text):
        stream(server, **options)
