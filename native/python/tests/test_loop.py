"""What a training loop can rely on. Rust and JavaScript run tests/loaders.json too."""

import io
import json
import shutil
from pathlib import Path

import patchfeed
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
import transformers
from PIL import Image
from support import ROOT, digest, draw, exported, keys_of
from test_datasets import write_tar

TABLE = json.loads((ROOT / "tests/loaders.json").read_text())


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for shard in range(9):
        members = {}
        for n in range(3 * shard, 3 * shard + 3):
            Image.new("L", (16 * (1 + n % 5), 16 * (1 + n % 3))).save(png := io.BytesIO(), "PNG")
            members |= {f"{n}.cls": str(n).encode(), f"{n}.png": png.getvalue()}
        write_tar(folder / f"{shard}.tar", members)
    return folder


def labels(batches):
    return [batch.targets["labels"].tolist() for batch in batches]


@pytest.mark.parametrize("case", TABLE["cases"], ids=lambda case: json.dumps(case["options"]))
def test_each_case_of_the_table_in_python_and_the_command(case, shards):
    options, batches = case["options"], case["batches"]
    loader = patchfeed.Loader(shards, max_seq_len=16, **options)
    assert labels(loader) == batches
    loader.load_state_dict(case["state"])
    assert labels(loader) == batches[1:]
    # The command has no weights and no full batches, and its ranks take whole shards.
    is_even_stream = "stream" in options and "shard" in options and "even_batches" not in options
    if not (is_even_stream or {"weights", "full_batches"} & options.keys()):
        given = {name.replace("_", "-"): it for name, it in options.items() if it is not False}
        flags = [f"--{name}" if it is True else f"--{name}={it}" for name, it in given.items()]
        files, _ = exported(shards, "--max-seq-len=16", *flags)
        found = [[int(one["cls"]) for one in fields] for _, fields, _ in files]
        assert found == [batch for batch in batches if batch]
        wanted = [digest({"labels": torch.tensor(batch)})["labels"] for batch in found]
        assert [tensors["labels"] for *_, tensors in files] == wanted


@pytest.mark.parametrize("case", TABLE["refusals"], ids=lambda case: case["says"])
def test_each_refusal_of_the_table(case, shards):
    with pytest.raises(patchfeed.OptionError, match=case["says"]):
        patchfeed.Loader(shards, **case["options"])


def test_failures_are_logged_and_too_many_raise(paths, caplog):
    missing = [f"missing{n}.jpg" for n in range(17)]
    assert keys_of(patchfeed.Loader(missing + paths, max_failures=0.5)) == paths
    assert caplog.messages[0].startswith("patchfeed: missing0.jpg: read: ")
    assert caplog.messages[10:] == ["patchfeed: 17 of 37 samples failed in this epoch"]
    with pytest.raises(patchfeed.InputError, match=r"17 of 37 .* the first was missing0\.jpg"):
        list(patchfeed.Loader(missing + paths))


def test_several_ranks_need_a_shard(paths, monkeypatch):
    with monkeypatch.context() as launcher:
        launcher.setenv("WORLD_SIZE", "2")
        with pytest.raises(patchfeed.OptionError, match=r"WORLD_SIZE .* 2 ranks.*auto.*false"):
            patchfeed.Loader(paths)
        assert keys_of(patchfeed.Loader(paths, shard=False)) == paths
    for name, value in {"is_initialized": True, "get_rank": 1, "get_world_size": 4}.items():
        monkeypatch.setattr(torch.distributed, name, lambda value=value: value)
    with pytest.raises(patchfeed.OptionError, match=r"process group .* 4 ranks"):
        patchfeed.Loader(paths)
    assert keys_of(patchfeed.Loader(paths, shard="auto")) == paths[1::4]


def test_labels_are_int64_even_in_an_empty_batch(photos):
    dataset = patchfeed.Dataset(photos, labels=True).select([19])
    for rank, expected in enumerate([[2], []]):
        (batch,) = patchfeed.Loader(dataset, shard=(rank, 2), return_tensors="pt")
        assert (batch.targets.labels.dtype, batch.targets.labels.tolist()) == (
            torch.int64,
            expected,
        )


def test_a_loader_takes_a_configs_keys_and_a_crops_ranges(paths):
    crop = {"scale": (0.25, 0.25), "ratio": (1, 1)}
    (batch,) = patchfeed.Loader(paths[0], "vit", size=32, do_normalize=False, random_crop=crop)
    assert batch.tensors.pixel_values.shape == (1, 3, 32, 32)
    assert batch.tensors.pixel_values.min() >= 0
    (info,) = batch.infos
    assert info["source"] == {"width": 40, "height": 200}
    assert info["region"]["width"] == info["region"]["height"]


def test_a_clips_frames_share_a_draw_and_clips_do_not():
    processor = patchfeed.Preprocessor(transformers.VideoMAEImageProcessor(), random_crop=0.1)
    first, second = processor([[draw(64, 64)] * 3] * 2, seed=1)["pixel_values"]
    assert (first == first[0]).all() and (second == second[0]).all()
    assert (first != second).any()


def test_a_key_that_is_changed_in_place_is_honoured(paths):
    processor = patchfeed.Preprocessor(transformers.ViTImageProcessor())
    processor.size["height"] = 64
    assert processor(paths[0])["pixel_values"].shape == (1, 3, 64, 224)
    size = processor.size
    size["width"] = 32
    assert next(iter(patchfeed.Loader(paths[0], processor))).tensors.pixel_values.shape[3] == 32
    assert processor.to_dict()["size"] == {"height": 64, "width": 32}
    size["width"] = "wide"
    with pytest.raises(patchfeed.OptionError, match="size"):
        processor(paths[0])


def test_a_group_that_is_made_after_the_loader_still_counts(paths, monkeypatch):
    auto, unsharded = patchfeed.Loader(paths, shard="auto"), patchfeed.Loader(paths)
    # As in Lightning's other processes.
    monkeypatch.setenv("WORLD_SIZE", "4")
    early, never = (patchfeed.Loader(paths, shard="auto") for _ in range(2))
    with pytest.raises(patchfeed.OptionError, match="not RANK"):
        len(never)
    for name, value in {"is_initialized": True, "get_rank": 1, "get_world_size": 4}.items():
        monkeypatch.setattr(torch.distributed, name, lambda value=value: value)
    assert keys_of(auto) == keys_of(early) == paths[1::4]
    with pytest.raises(patchfeed.OptionError, match="4 ranks"):
        keys_of(unsharded)


def test_an_epoch_whose_end_is_never_asked_for_is_still_judged(paths, caplog):
    loader = patchfeed.Loader(["missing.jpg", *paths], batch_size=21)
    next(iter(loader))
    loader.sampler.set_epoch(1)
    assert caplog.messages[-1] == "patchfeed: 1 of 21 samples failed in this epoch"
    assert next(iter(loader)).epoch == 1


def test_full_batches_mark_their_repeats_and_parts_are_bytes(tmp_path, paths):
    picture = Path(paths[0]).read_bytes()
    write_tar(
        tmp_path / "a.tar", {"a.jpg": picture, "a.npy": b"\x93", "b.jpg": b"", "c.jpg": picture}
    )
    options = {"batch_size": 3, "full_batches": True, "parts": ["npy"], "return_tensors": "pt"}
    (batch,) = patchfeed.Loader(tmp_path / "a.tar", "vit", **options)
    assert batch.to("cpu").repeats.tolist() == [False, False, True]
    assert batch.parts == [{"npy": b"\x93"}, {}, {"npy": b"\x93"}]
    assert (len(batch.tensors.pixel_values), batch.failed) == (3, [1])


def test_patience_ends_the_epoch_before_the_batch_that_is_away(server, tmp_path, paths):
    for name in "a.jpg", "held.jpg":
        shutil.copy(paths[0], tmp_path / name)
    urls = [f"{server.url}/{name}.jpg" for name in ("a", "held")]
    loader = patchfeed.Loader(urls, batch_size=1, patience=0, timeout=2, reads=1)
    with pytest.raises(patchfeed.InputError, match=r"held\.jpg.*patience"):
        list(loader)
    assert loader.state_dict()["next"] == 1
    server.release.set()
    assert keys_of(loader) == urls[1:]


@pytest.mark.parametrize("kind", ["parquet", "tar"])
def test_words_are_numbered_among_those_of_every_split(kind, tmp_path, paths):
    picture = Path(paths[0]).read_bytes()
    for split, words in {"train": [None, "eel", "ant"], "test": ["eel", "cat"]}.items():
        path = tmp_path / f"{split}-00000-of-00001.{kind}"
        if kind == "parquet":
            pq.write_table(pa.table({"image": [picture] * len(words), "label": words}), path)
        else:
            members = {f"{n}.cls": f"{word}\n".encode() for n, word in enumerate(words) if word}
            write_tar(path, members | {f"{n}.jpg": picture for n in range(len(words))})
    for split, wanted in {"train": [[-1, 2, 0]], "test": [[2, 1]]}.items():
        loader = patchfeed.Loader(tmp_path, split=split)
        assert (labels(loader), loader.dataset.classes) == (wanted, ["ant", "cat", "eel"])


def test_a_sampler_that_has_a_share_is_not_divided_again(paths, monkeypatch):
    sampler = torch.utils.data.DistributedSampler(paths, num_replicas=2, rank=1, shuffle=False)
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert keys_of(patchfeed.Loader(paths, sampler=sampler)) == paths[1::2]
    with pytest.raises(patchfeed.OptionError, match="share of 2 ranks already"):
        patchfeed.Loader(paths, sampler=sampler, shard=(1, 2))
