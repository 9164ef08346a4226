"""The manual's examples run, and the stubs are those of the compiled part."""

import ast
import inspect
import re
import shutil
import tarfile

import h5py
import pytest
import transformers
from patchfeed import _patchfeed
from support import ROOT, output
from test_auto_processor import tokenizer


@pytest.mark.parametrize("folder", ["docs", "tests/released/manual"])
def test_the_examples_run_and_the_first_two_give_the_same(
    folder, photos, paths, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(photos, "photos")
    shutil.copy(paths[0], "cat.jpg")
    transformers.ViTImageProcessor().save_pretrained("models/vit")
    clip = transformers.CLIPProcessor(transformers.CLIPImageProcessor(), tokenizer())
    clip.save_pretrained("models/clip")
    with h5py.File("embeddings.h5", "w") as file:
        file["P69905"] = file["P68871"] = [[1.0, 2.0]]

    seen = []

    def train(pixel_values, labels):
        pictures = (picture.numpy().tobytes() for picture in pixel_values)
        seen.append(set(zip(pictures, labels.tolist(), strict=True)))

    names = {"train": train}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / folder / "python.md").read_text(), re.S):
        exec(code, names)
    theirs, ours = seen
    assert len(ours & theirs) == len(paths)
    assert names["arrays"][1].tolist() == [1.0, 2.0]


@pytest.mark.parametrize("folder", [".", "tests/released/manual"])
def test_the_readme_goes_from_two_names_to_labelled_batches(folder, server, tmp_path, paths):
    files = {
        "api/datasets/OWNER/NAME/tree/main?recursive=true": '[{"type": "file", "path": "0.tar"}]',
        "google/vit-base-patch16-224/resolve/main/preprocessor_config.json": (
            '{"image_processor_type": "ViTImageProcessor", "size": 32}'
        ),
        "datasets/OWNER/NAME/resolve/main/0.cls": "3",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    served = tmp_path / "datasets/OWNER/NAME/resolve/main"
    with tarfile.open(served / "0.tar", "w") as shard:
        shard.add(paths[0], "0.jpg")
        shard.add(served / "0.cls", "0.cls")
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / folder / "README.md").read_text(), re.S)
    train = "train = lambda pixel_values, fields: print(pixel_values.shape, fields)\n"
    hub = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "0"}
    printed = output("-c", train + code, HF_HUB_DISABLE_IMPLICIT_TOKEN="1", **hub)
    assert printed in ("(1, 3, 32, 32) [3]\n", "(1, 3, 32, 32) [{'cls': '3'}]\n")


def test_the_stubs_name_what_is_compiled():
    def arguments(function):
        return [name for name in inspect.signature(function).parameters if name != "self"]

    stubs = ast.parse((ROOT / "native/python/patchfeed/_patchfeed.pyi").read_text()).body
    (exports,) = (it.value for it in stubs if isinstance(it, ast.Assign))
    assert ast.literal_eval(exports) == sorted(
        _patchfeed.__all__, key=lambda it: (not it.isupper(), it)
    )
    for stub in (it for it in stubs if isinstance(it, ast.ClassDef)):
        real = getattr(_patchfeed, stub.name)
        functions = (it for it in stub.body if isinstance(it, ast.FunctionDef))
        methods = {it.name: it for it in functions if not it.name.startswith("_")}
        assert methods.keys() == {name for name in vars(real) if not name.startswith("_")}
        for name, method in methods.items():
            if callable(getattr(real, name)):
                declared = [it.arg for it in method.args.args if it.arg != "self"]
                assert declared == arguments(getattr(real, name))
