"""The manual's examples run, and the stubs are those of the compiled part."""

import ast
import inspect
import os
import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import h5py
import pytest
import transformers
from patchfeed import _patchfeed
from support import DEADLINE_SECONDS, ROOT, output
from test_auto_processor import tokenizer

# test_targets.py has the data for detection.md, and runs it.
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if page.name != "detection.md"]
PAGES.append(ROOT / "tests/released/manual/python.md")


def blocks(page, kind="python"):
    return re.findall(rf"^```{kind}\n(.*?)^```", page.read_text(), re.S | re.M)


def pages_with(kind):
    pages = [page for page in PAGES if blocks(page, kind)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def save_vit(folder):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.ViTConfig(num_hidden_layers=1, num_labels=5, **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    transformers.ViTImageProcessor().save_pretrained(folder)


def run_commands(page):
    """Those that read the project's own samples."""
    for line in "".join(blocks(page, "sh")).splitlines():
        if re.match(r"patchfeed \w+ samples ", line):
            command = [os.environ["PATCHFEED_COMMAND"], *shlex.split(line, comments=True)[1:]]
            subprocess.run(command, check=True, timeout=DEADLINE_SECONDS)


@pytest.fixture
def files(photos, paths, tmp_path, monkeypatch):
    """What the manual takes for granted."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(photos, "photos")
    shutil.copytree(ROOT / "samples", "samples")
    shutil.copy(paths[0], "cat.jpg")
    save_vit("models/vit")
    clip = transformers.CLIPProcessor(transformers.CLIPImageProcessor(), tokenizer())
    clip.save_pretrained("models/clip")
    with h5py.File("embeddings.h5", "w") as file:
        file["P69905"] = file["P68871"] = [[1.0, 2.0]]


@pages_with("python")
def test_the_examples_run(page, files, paths):
    seen = []

    def train(pixel_values, labels):
        pictures = (picture.numpy().tobytes() for picture in pixel_values)
        seen.append(set(zip(pictures, labels.tolist(), strict=True)))

    run_commands(page)
    names = {"train": train}
    for code in blocks(page):
        exec(code, names)
    if page.name == "python.md":
        theirs, ours = seen
        assert len(ours & theirs) == len(paths)
    if "arrays" in names:
        assert names["arrays"][1].tolist() == [1.0, 2.0]


def test_a_dataset_is_checked_as_the_guide_says(files):
    run_commands(ROOT / "docs/check.md")
    assert all(Path(name).exists() for name in ("good.txt", "sheet.png", "out/00000.safetensors"))


@pages_with("python excerpt")
def test_an_excerpt_stands_in_an_example(page):
    def lines(text):
        return {line.strip() for line in text.splitlines()} - {"", "..."}

    programs = [lines(path.read_text()) for path in ROOT.glob("examples/python/*.py")]
    for excerpt in map(lines, blocks(page, "python excerpt")):
        assert not min((excerpt - program for program in programs), key=len)


@pytest.mark.parametrize(
    ("folder", "after", "printed"),
    [
        (".", "print(batch.targets.labels.unique(), model.num_labels)", "tensor([0, 1]) 2\n"),
        ("tests/released/manual", "", "(2, 3, 224, 224) [{'cls': 'cat'}, {'cls': 'cow'}]\n"),
    ],
)
def test_the_readme_trains_from_two_names(folder, after, printed, server, tmp_path, paths):
    model = tmp_path / "google/vit-base-patch16-224"
    save_vit(model / "resolve/main")
    # transformers takes a folder of the model's name for the model.
    save_vit(model)
    listing = tmp_path / "api/datasets/OWNER/NAME/tree/main?recursive=true"
    served = tmp_path / "datasets/OWNER/NAME/resolve/main"
    listing.parent.mkdir(parents=True)
    served.mkdir(parents=True)
    listing.write_text('[{"type": "file", "path": "0.tar"}]')
    with tarfile.open(served / "0.tar", "w") as shard:
        for number, word in enumerate(["cat", "cow"]):
            (tmp_path / "label").write_text(word)
            shard.add(paths[number], f"{number}.jpg")
            shard.add(tmp_path / "label", f"{number}.cls")
    (code,) = blocks(ROOT / folder / "README.md")
    before = f"import os; os.chdir({str(tmp_path)!r})\n"
    before += "train = lambda pixels, fields: print(pixels.shape, sorted(fields, key=str))\n"
    hub = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "0"}
    assert output("-c", before + code + after, HF_HUB_DISABLE_IMPLICIT_TOKEN="1", **hub) == printed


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
