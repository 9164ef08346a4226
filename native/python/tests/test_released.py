"""What users stored with commit add8e97 still opens, and means what it did."""

import json
import shutil

import pytest
import released_runs as runs

STORED = json.loads((runs.STORED / "stored.json").read_text())


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs.write_inputs()


@pytest.mark.parametrize("name", runs.LOADERS)
def test_a_position_resumes_with_the_samples_that_it_did(name):
    state, rest = STORED["positions"][name]
    assert rest
    # That release ended a stream's batch at every seam.
    sizes = [len(batch.split()) - 1 for batch in rest] if "shards" in state else None
    assert runs.rest_of_epoch(name, state, sizes) == rest


def test_a_recipe_file_gives_the_tensors_that_it_did():
    assert len(STORED["recipes"]) == len(runs.FAMILIES)
    for recipe, tensors in STORED["recipes"]:
        assert runs.tensors_of(recipe) == tensors


@pytest.mark.parametrize("name", runs.EXPORTS)
def test_an_export_is_kept_and_finished_as_it_would_have_been(name, server, tmp_path):
    out = shutil.copytree(runs.STORED / name, tmp_path / "out")
    before = {file: file.stat().st_ino for file in out.glob("*.safetensors")}
    files = runs.export(name, out, server.url, "--resume")
    assert {file: runs.contents(out / file) for file in files} == STORED["exports"][name]
    assert len(before) == 3
    assert {file: file.stat().st_ino for file in before} == before
