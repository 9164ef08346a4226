"""Augmentation, beside Pillow, torchvision and timm."""

import json
from collections import Counter
from itertools import product

import numpy as np
import patchfeed
import pytest
import torch
from PIL import Image
from support import ROOT, assert_same, delivered, exported, keys_of, output
from timm.data import Mixup
from timm.data import mixup as timm_mixup
from torchvision.transforms import functional

NAMES = ["timm", "deit", "deit3", "mae", "trivial", "rand-m9-mstd0.5-inc1"]
SMALL = {"size": 32, "return_tensors": "pt"}


def loader(photos, recipe="vit", **options):
    size = SMALL if recipe == "vit" else {"return_tensors": "pt"}
    return patchfeed.Loader(photos, recipe, labels=True, **size | options)


@pytest.mark.parametrize("shift", [0, 0.1, -0.37])
def test_hue_is_pillows_for_every_colour(shift):
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)
    picture = Image.fromarray(colours[..., :3])
    steps = [{"op": "resize", "size": [4096, 4096]}, {"op": "hue", "shift": shift}]
    ours = patchfeed.Preprocessor("vit", augment=steps, dtype="u8")(picture).pixel_values[0]
    assert np.array_equal(ours.transpose(1, 2, 0), functional.adjust_hue(picture, shift))


@pytest.mark.parametrize(
    ("recipe", "name"), [*product(["vit", "siglip2", "qwen2-vl"], NAMES), ("vit", "dino")]
)
def test_reported_steps_give_the_batch_again(photos, recipe, name):
    batch = next(iter(loader(photos, recipe, augment=name, shuffle=3, batch_size=1)))
    again = patchfeed.Preprocessor(
        recipe, augment=batch.steps[0], size=32 if recipe == "vit" else None
    )
    assert_same(again(batch.keys, return_tensors="pt"), batch.tensors)


def test_views_of_one_size_share_a_tensor(photos):
    batch = next(iter(patchfeed.Loader(photos, "vit", augment="dino", batch_size=3)))
    shapes = {name: tensor.shape for name, tensor in batch.tensors.items()}
    assert shapes == {"pixel_values": (3, 2, 3, 224, 224), "pixel_values_2": (3, 8, 3, 96, 96)}
    assert [len(views) for views in batch.steps] == [10] * 3


@pytest.mark.parametrize(
    "options", [{"augment": "dino"}, {"augment": "deit", "mixup": 1, "cutmix": 1}]
)
def test_draws_are_the_same_with_any_workers_after_a_resume_and_in_the_command(photos, options):
    options = options | {"shuffle": 5, "batch_size": 6}
    whole = delivered(loader(photos, "clip", workers=0, **options))
    assert delivered(loader(photos, "clip", workers=3, **options)) == whole

    stopped, resumed = (loader(photos, "clip", **options) for _ in range(2))
    next(iter(stopped))
    resumed.load_state_dict(stopped.state_dict())
    assert delivered(resumed)[0] == whole[0][1:]
    assert delivered(resumed)[0][0] != whole[0][0]

    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert exported(photos, "--labels", "--recipe=clip", *flags) == whole


@pytest.mark.parametrize("kind", ["mixup", "cutmix"])
def test_mixing_and_soft_targets_are_timms_for_the_same_draw(photos, monkeypatch, kind):
    options = {"augment": "deit", "shuffle": 1, "batch_size": 4}
    mixed = loader(photos, **options, **{kind: 1.0}, label_smoothing=0.1)
    weights = set()
    for plain, batch in zip(loader(photos, **options), mixed, strict=True):
        weight, rect = (batch.mixes[0][key] for key in ("weight", "rect"))
        box = rect["y"], rect["y"] + rect["height"], rect["x"], rect["x"] + rect["width"]
        theirs = Mixup(label_smoothing=0.1, num_classes=3)
        monkeypatch.setattr(theirs, "_params_per_batch", lambda w=weight: (w, kind == "cutmix"))
        monkeypatch.setattr(timm_mixup, "rand_bbox", lambda *_, box=box, **__: box)
        pixels, labels = theirs(plain.tensors.pixel_values.clone(), plain.targets.labels)
        assert_same(batch.tensors | batch.targets, {"pixel_values": pixels, "labels": labels})
        weights.add(weight)
    assert len(weights) > 3


def test_an_odd_batch_and_pictures_of_any_size_are_mixed(photos):
    for batch in loader(photos, "siglip2", mixup=1.0, cutmix=1.0, shuffle=1, batch_size=5):
        partners = [mix["partner"] for mix in batch.mixes]
        assert [partners[partner] for partner in partners] == [0, 1, 2, 3, 4]
        torch.testing.assert_close(batch.targets.labels.sum(1), torch.ones(5))


def test_repeated_samples_are_each_drawn_anew(photos):
    (batch,) = loader(photos, augment="timm", shuffle=1, repeat_each=3)
    assert sorted(Counter(batch.keys).values()) == [2] + [3] * 6
    assert len({json.dumps(steps) for steps in batch.steps}) == 20


def test_each_batch_draws_its_length_and_fills_the_budget(photos, paths):
    options = {"seq_lens": [16, 32, 64], "batch_tokens": 128, "augment": "timm", "shuffle": 2}
    whole = loader(photos, "timm-naflex", **options)
    batches = list(whole)
    assert sorted(keys_of(batches)) == paths
    assert len(batches) == len(whole)
    shapes = [tuple(batch.tensors.patches.shape[:2]) for batch in batches]
    assert len({length for _, length in shapes}) > 1
    assert sum(count * length != 128 for count, length in shapes) <= 1

    stopped, resumed = (loader(photos, "timm-naflex", **options) for _ in range(2))
    next(iter(stopped))
    resumed.load_state_dict(stopped.state_dict())
    for ours, expected in zip(resumed, batches[1:], strict=True):
        assert_same(ours.tensors, expected.tensors)


@pytest.mark.parametrize("recipe", ["vit", "clip", "siglip2", "qwen2-vl", "timm-naflex"])
@pytest.mark.parametrize("kind", ["np", "pt"])
def test_bytes_that_are_normalised_later_are_the_models_floats(photos, recipe, kind):
    options = {"augment": "deit3", "shuffle": 1, "return_tensors": kind, "batch_size": 3}
    floats, batch = (
        next(iter(loader(photos, recipe, dtype=it, **options))) for it in ("f32", "u8")
    )
    sizes = [sum(tensor.nbytes for tensor in it.tensors.values()) for it in (batch, floats)]
    assert sizes[0] < 0.3 * sizes[1]
    assert_same(batch.normalize().tensors, floats.tensors)


def test_a_step_is_refused_by_name_before_anything_loads():
    with pytest.raises(patchfeed.OptionError, match=r"augment\[1\]\.op.*sepia"):
        patchfeed.Loader("nowhere", "vit", augment=[{"op": "flip"}, {"op": "sepia"}])


def test_the_deit_example_runs():
    said = output(ROOT / "examples/python/deit.py", "--epochs=1")
    assert 0 < float(said.split()[-1]) < 1
