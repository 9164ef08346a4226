import base64
import copy
import gc
import io
import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import patchfeed
import pytest
import torch
from PIL import Image
from support import assert_same, digest, draw, exported, output, script
from torch.utils.data import DataLoader

VIT = {"image_processor_type": "ViTImageProcessor", "size": 32}


@pytest.mark.parametrize(
    "recipe", ["jtp3", "siglip2", "timm-naflex", "qwen2-vl", "vit", "clip", "dinov2"]
)
def test_the_tensors_are_the_commands(recipe, paths):
    [(_, _, expected)], _ = exported(*paths[:3], "--recipe", recipe)
    assert digest(patchfeed.Preprocessor(recipe)(paths[:3], return_tensors="pt")) == expected


def test_every_spelling_of_a_picture_gives_the_same(tmp_path, server):
    picture, path = draw(90, 70), tmp_path / "caf\udce9.png"
    picture.save(path)
    picture.save(tmp_path / "served.png")
    data, pixels = path.read_bytes(), np.array(picture)
    spellings = [path, str(path), data, bytearray(data), memoryview(data), picture, pixels]
    spellings += [
        f"{server.url}/served.png",
        f"data:image/png;base64,{base64.b64encode(data).decode()}",
    ]
    spellings += [pixels.astype(np.uint16) * 257, pixels[..., ::-1].copy()[..., ::-1]]
    patches = patchfeed.Preprocessor()(iter(spellings))["patches"]
    assert len(patches) == len(spellings)
    assert patches.any()
    assert (patches == patches[0]).all()


def test_every_spelling_of_a_recipe_gives_the_same(tmp_path, server, paths):
    folder = tmp_path / "owner/name/resolve/main"
    folder.mkdir(parents=True)
    (folder / "preprocessor_config.json").write_text(json.dumps(VIT))
    shutil.copytree(folder, folder.with_name("1" * 40))
    first = patchfeed.Preprocessor(VIT)
    recipes = [folder, str(folder), first, first.recipe, {"version": 1, "base": str(folder)}]
    for recipe in [*recipes, f"{server.url}/owner/name/resolve/main"]:
        assert_same(patchfeed.Preprocessor(recipe)(paths[0]), first(paths[0]))
    assert patchfeed.Preprocessor.from_pretrained(folder).recipe == first.recipe

    code = """
        preprocessor = patchfeed.Preprocessor.from_pretrained("owner/name")
        print(preprocessor(sys.argv[1]).pixel_values.shape)
    """
    hub = {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "0"}
    hub |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    assert output(*script(code), paths[0], **hub) == "(1, 3, 32, 32)\n"


def test_from_pretrained_takes_transformers_arguments(server, tmp_path, monkeypatch):
    for revision in ("main", "1" * 40):
        (folder := tmp_path / "owner/name/resolve" / revision / "vision").mkdir(parents=True)
        (folder / "preprocessor_config.json").write_text(json.dumps(VIT))
    hub = {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0"}
    for name, value in (hub | {"HF_TOKEN": "implicit"}).items():
        monkeypatch.setenv(name, value)

    def load(cache, **options):
        server.tokens.clear()
        options |= {"subfolder": "vision", "cache_dir": tmp_path / cache}
        recipe = patchfeed.Preprocessor.from_pretrained("owner/name", **options).recipe
        return recipe["resampler"], server.tokens

    assert load("a", token="given") == ("torchvision", {"Bearer given"})
    assert load("b", token=False, use_fast=False) == ("pillow", {None})
    assert load("a", local_files_only=True) == ("torchvision", set())
    with pytest.raises(patchfeed.InputError, match="not in the hub's cache"):
        load("c", local_files_only=True)


def test_a_failure_has_its_key_stage_and_kind(paths):
    whole = Path(paths[0]).read_bytes()
    cases = [
        ("missing.jpg", "missing.jpg", "read", "not_found"),
        (b"hello", "images[1]", "decode", "unsupported"),
        (whole[:-400], "images[1]", "decode", "cut_short"),
        (Image.open(io.BytesIO(whole[:-400])), "images[1]", "decode", "damaged"),
        (np.zeros((9, 9, 9), np.uint8), "images[1]", "decode", "unsupported"),
        (None, "images[1]", "decode", "unsupported"),
        (draw(500, 500), "images[1]", "limits", "too_large"),
    ]
    preprocessor = patchfeed.Preprocessor("vit", limits={"max_pixels": 100_000})
    for picture, *expected in cases:
        with pytest.raises(patchfeed.Failure) as caught:
            preprocessor([paths[0], picture])
        failure = pickle.loads(pickle.dumps(caught.value))
        assert [failure.key, failure.stage, failure.kind] == expected
        assert str(failure) == f"{failure.key}: {failure.stage}: {failure.message}"

    batch = preprocessor.batch([paths[0], *(case[0] for case in cases), paths[1]])
    assert (batch.indices, batch.failed) == ([0, 8], [1, 2, 3, 4, 5, 6, 7])
    assert_same(batch.tensors, preprocessor(paths[:2]))


def test_pictures_that_cannot_be_stacked_fail_at_resize(paths):
    batch = patchfeed.Preprocessor(VIT, do_resize=False).batch([paths[0], paths[1], paths[0]])
    assert [(error.key, error.kind) for error in batch.errors] == [(paths[1], "mismatch")]
    assert len(batch.tensors.pixel_values) == 2


def test_no_pictures_give_empty_tensors():
    assert patchfeed.Preprocessor("vit")([]).pixel_values.shape == (0, 3, 224, 224)


@pytest.mark.parametrize(
    ("recipe", "options", "error", "text"),
    [
        ("vitt", {}, ValueError, "vitt"),
        (3, {}, TypeError, "int"),
        ("vit", {"dtype": "f8"}, patchfeed.OptionError, "dtype"),
        ("vit", {"flip": 2}, patchfeed.OptionError, "flip"),
        ("vit", {"patch_size": -1}, patchfeed.OptionError, "patch_size"),
        ("vit", {"limits": {"max_pixel": 1}}, patchfeed.OptionError, "max_pixel"),
        ("vit", {"limits": {"max_side": 0}}, patchfeed.OptionError, "max_side"),
        ("vit", {"colour": 1}, TypeError, "colour"),
        ("jtp3", {"size": 1}, TypeError, "size"),
    ],
)
def test_a_bad_option_is_named(recipe, options, error, text):
    with pytest.raises(error, match=text):
        patchfeed.Preprocessor(recipe, **options)


def test_tensors_view_the_compiled_parts_memory(paths):
    array = patchfeed.Preprocessor("vit")(paths[0]).pixel_values
    owner = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    assert owner.__array_interface__["data"][0] == array.ctypes.data
    assert patchfeed._batch.converter("pt")(owner).data_ptr() == array.ctypes.data
    assert array.flags.writeable
    assert array.flags.aligned

    kept, row = array.copy(), array[0]
    del array, owner
    gc.collect()
    patchfeed.Preprocessor("vit")(paths[1:4])
    assert (row == kept[0]).all()


@pytest.mark.parametrize(
    ("dtype", "of_torch", "of_numpy"),
    [("f16", torch.float16, np.float16), ("bf16", torch.bfloat16, ml_dtypes.bfloat16)],
)
def test_short_floats(dtype, of_torch, of_numpy, paths):
    expected = patchfeed.Preprocessor("siglip2")(paths[0], return_tensors="pt").to("cpu", of_torch)
    short = patchfeed.Preprocessor("siglip2", dtype=dtype)
    assert_same(short(paths[0], return_tensors="pt"), expected)
    array = short(paths[0]).pixel_values
    assert array.dtype == of_numpy
    assert (array.astype(np.float32) == expected.pixel_values.float().numpy()).all()


def test_a_copy_needs_no_file(tmp_path, paths):
    (config := tmp_path / "preprocessor_config.json").write_text(json.dumps(VIT))
    first = patchfeed.Preprocessor(tmp_path, dtype="f16", do_normalize=False)
    expected = first(paths[0], size=16)
    config.unlink()
    for other in (pickle.loads(pickle.dumps(first)), copy.deepcopy(first), copy.copy(first)):
        assert type(other) is patchfeed.Preprocessor
        assert_same(other(paths[0], size=16), expected)


def test_threads_share_one(paths):
    preprocessor = patchfeed.Preprocessor(VIT)
    with ThreadPoolExecutor(4) as threads:
        each = list(threads.map(lambda path: preprocessor(path).pixel_values[0], paths))
    assert (np.stack(each) == preprocessor(paths).pixel_values).all()


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_it_lives_in_a_dataloaders_workers(start, paths):
    preprocessor = patchfeed.Preprocessor(VIT)
    expected = preprocessor(paths).pixel_values
    options = {"num_workers": 2, "multiprocessing_context": start, "timeout": 200}
    batches = iter(DataLoader([*paths, "missing.jpg"], 5, collate_fn=preprocessor, **options))
    assert (np.concatenate([next(batches).pixel_values for _ in range(4)]) == expected).all()
    with pytest.raises(patchfeed.Failure, match=r"missing\.jpg: read"):
        next(batches)


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_forked_workers_and_epochs_crop_differently(paths):
    preprocessor = patchfeed.Preprocessor(VIT, random_crop=0.08, flip=0.5)
    assert_same(preprocessor(paths[0], seed=1), preprocessor(paths[0], seed=1))
    preprocessor(paths[0])
    options = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 200}
    loader = DataLoader([paths[0]] * 8, 4, collate_fn=preprocessor, **options)
    assert len({batch.pixel_values.tobytes() for _ in range(2) for batch in loader}) == 4
