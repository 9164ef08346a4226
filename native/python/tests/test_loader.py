import json
import pickle

import numpy as np
import patchfeed
import pytest
import torch
from support import delivered, exported, keys_of

TINY = {"image_processor_type": "ViTImageProcessor", "size": 16}


def tiny(inputs, **options):
    return patchfeed.Loader(inputs, TINY, **options)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        (
            "--batch-size 3 --shuffle 7 --shard 1/3",
            {"batch_size": 3, "shuffle": 7, "shard": (1, 3)},
        ),
        ("--batch-size 6 --drop-last --fast", {"batch_size": 6, "drop_last": True, "fast": True}),
        (
            "--recipe siglip2 --max-seq-len 64 --dtype bf16",
            {"recipe": "siglip2", "max_seq_len": 64, "dtype": "bf16"},
        ),
        ("--batch-tokens 400 --shuffle 1", {"batch_tokens": 400, "shuffle": 1}),
        (
            "--pad longest --patch-size 8 --batch-size 7",
            {"padding": "longest", "patch_size": 8, "batch_size": 7},
        ),
        (
            "--recipe vit --shuffle 3 --random-crop 0.1 --flip 0.5",
            {"recipe": "vit", "shuffle": 3, "random_crop": 0.1, "flip": 0.5},
        ),
        (
            "--recipe qwen2-vl --resampler torchvision --batch-size 2",
            {"recipe": "qwen2-vl", "resampler": "torchvision", "batch_size": 2},
        ),
    ],
)
def test_each_epoch_is_the_commands(flags, options, photos):
    loader = patchfeed.Loader(photos, return_tensors="pt", **options)
    for epoch in range(2):
        assert delivered(loader) == exported(photos, *flags.split(), "--epoch", epoch)


def test_a_batch_that_is_kept_is_never_written_again(photos):
    loader = tiny(photos, batch_size=2, shuffle=1)
    kept = [(it.tensors.pixel_values[1], it.tensors.pixel_values[1].copy()) for it in loader]
    places = [batch.tensors.pixel_values.ctypes.data for _ in range(5) for batch in loader]
    assert all((view == copy).all() for view, copy in kept)
    assert len(set(places)) < 10


@pytest.mark.parametrize("options", [{"batch_size": 3}, {"batch_size": 9}, {"batch_tokens": 5}])
@pytest.mark.parametrize("world", [3, 6, 23])
def test_ranks_have_equally_many_batches_and_each_sample_once(world, options, paths):
    ranks = [
        tiny(paths, shuffle=5, shard=(rank, world), workers=1, **options) for rank in range(world)
    ]
    epochs = [list(rank) for rank in ranks]
    assert len({len(it) for it in ranks + epochs}) == 1
    assert sorted(key for epoch in epochs for key in keys_of(epoch)) == paths


def test_the_last_batch_may_be_empty(paths):
    last = list(tiny(paths, batch_size=3, shard="2/3"))[-1]
    assert (last.keys, last.fields, last.tensors.pixel_values.shape) == ([], [], (0, 3, 16, 16))
    assert len(tiny(paths, batch_size=3, shard="2/3", even_batches=False)) == 2


def test_auto_asks_the_launcher(paths, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    with pytest.raises(patchfeed.OptionError, match="WORLD_SIZE"):
        tiny(paths, shard="auto")
    monkeypatch.setenv("WORLD_SIZE", "4")
    assert keys_of(tiny(paths, shard="auto")) == paths[1::4]


def test_the_position_is_the_one_that_every_host_saves(paths):
    loader = tiny(paths, batch_size=3, shuffle=42)
    batches = iter(loader)
    seen = keys_of([next(batches), next(batches)])
    # As docs/loader.md spells it.
    saved = json.loads('{"version":1,"seed":42,"len":20,"epoch":0,"next":6,"order":"shuffled"}')
    assert loader.state_dict() == saved
    rest = keys_of(batches)
    assert loader.state_dict() == saved | {"epoch": 1, "next": 0}

    for resumed in (loader, tiny(paths, batch_size=5, shuffle=42)):
        resumed.load_state_dict(saved)
        resumed.set_epoch(0)
        assert keys_of(resumed) == rest
        assert keys_of(resumed) != seen + rest
        resumed.set_epoch(0)
        assert keys_of(resumed) == seen + rest


def test_another_orders_position_is_refused_and_changes_nothing(paths):
    loader = tiny(paths, batch_size=3)
    batches = iter(loader)
    next(batches)
    for state, text in [(tiny(paths, shuffle=1).state_dict(), "seed 1"), ({}, "version")]:
        with pytest.raises(patchfeed.OptionError, match=text):
            loader.load_state_dict(state)
    assert keys_of(batches) == paths[3:]


def test_an_epoch_that_was_left_is_discarded_or_begun_again(paths):
    loader = tiny(paths, batch_size=3, shuffle=True)
    iter(loader)
    left = iter(loader)
    first = next(left)
    assert (first.epoch, next(iter(loader)).epoch) == (0, 1)
    with pytest.raises(patchfeed.OptionError, match="left"):
        next(left)
    for _ in range(2):
        loader.set_epoch(0)
        assert next(iter(loader)).keys == first.keys


def test_a_bad_sample_costs_itself(paths, tmp_path):
    (bad := tmp_path / "bad.png").write_bytes(b"not a picture")
    loader = tiny([paths[0], bad, "missing.jpg", paths[1]])
    (batch,) = pickle.loads(pickle.dumps(list(loader)))
    assert (batch.keys, batch.indices, batch.failed) == (paths[:2], [0, 3], [1, 2])
    assert [(it.key, it.stage, it.kind) for it in batch.errors] == [
        (str(bad), "decode", "unsupported"),
        ("missing.jpg", "read", "not_found"),
    ]
    assert {"batches": 1, "items": 2, "failures": 2}.items() <= loader.stats().items()


def test_weights(paths):
    weights = np.zeros(20)
    weights[[2, 5, 11]] = 1, 2, 3
    drawn = keys_of(tiny(paths, weights=torch.tensor(weights), num_samples=60, seed=1))
    assert (len(drawn), set(drawn)) == (60, {paths[2], paths[5], paths[11]})
    distinct = tiny(paths, weights=weights, num_samples=3, replacement=False)
    assert sorted(keys_of(distinct)) == sorted(set(drawn))


def test_samplers(paths):
    def indices(loader):
        return [[batch.indices for batch in loader] for _ in range(2)]

    assert indices(tiny(paths, sampler=np.array([4, 4, 1]))) == [[[4, 4, 1]]] * 2
    assert indices(tiny(paths, sampler=lambda *both: both, seed=9)) == [[[9, 0]], [[9, 1]]]
    assert indices(tiny(paths, batch_sampler=[[3], range(2)])) == [[[3], [0, 1]]] * 2

    def of_torch():
        return torch.utils.data.DistributedSampler(paths, num_replicas=2, rank=1)

    reference, expected = of_torch(), []
    for epoch in range(2):
        reference.set_epoch(epoch)
        expected.append([list(reference)])
    assert indices(tiny(paths, sampler=of_torch())) == expected
    batches = torch.utils.data.BatchSampler(of_torch(), 10, drop_last=False)
    assert indices(tiny(paths, batch_sampler=batches)) == expected


def test_a_samplers_exception_comes_in_its_own_epoch(paths, capfd):
    loader = tiny(paths, sampler=lambda _, epoch: [1 // (1 - epoch) % 20])
    assert keys_of(loader) == [paths[1]]
    with pytest.raises(ZeroDivisionError):
        list(loader)
    assert keys_of(loader) == [paths[19]]
    with pytest.raises(ZeroDivisionError):
        tiny(paths, sampler=lambda *_: [1 // 0])
    assert capfd.readouterr().err == ""


def test_other_ways_to_run(paths):
    assert keys_of(tiny(paths, workers=0, batch_size=3)) == paths
    assert keys_of(tiny(paths, timeout=float("inf"), prefetch=1, reads=1)) == paths
    assert sorted(keys_of(tiny(paths, as_ready=True, batch_size=1))) == paths
    once = tiny(paths, epochs=1)
    assert (keys_of(once), keys_of(once)) == (paths, [])


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"batch_size": 0}, "batch size"),
        ({"batch_size": -1}, "batch_size"),
        ({"batch_size": 2, "batch_tokens": 9}, "token budget"),
        ({"shuffle": 1, "sampler": [0]}, "choose one"),
        ({"shuffle": 1.5}, "shuffle"),
        ({"shard": (2, 2)}, "2/2"),
        ({"sampler": [20]}, "index 20"),
        ({"sampler": iter([0])}, "iterator"),
        ({"weights": [1]}, "1 weights"),
        ({"num_samples": 1}, "weights"),
        ({"padding": "most"}, "padding"),
        ({"timeout": -1}, "timeout"),
        ({"return_tensors": "tf"}, "return_tensors"),
    ],
)
def test_a_bad_option_is_named(options, text, paths):
    with pytest.raises(patchfeed.OptionError, match=text):
        tiny(paths, **options)


def test_an_unknown_option_is_refused(paths):
    with pytest.raises(TypeError, match="num_workers"):
        tiny(paths, num_workers=2)


def test_a_closed_loader_keeps_its_position(paths):
    with tiny(paths, batch_size=3) as loader:
        batches = iter(loader)
        next(batches)
    loader.close()
    assert (loader.state_dict()["next"], len(loader)) == (3, 7)
    with pytest.raises(patchfeed.Error, match="after close"):
        next(batches)
