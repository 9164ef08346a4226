import h5py
import numpy as np
import patchfeed
import pytest
import torch
from patchfeed import hdf5

TYPES = ["bool", "uint8", "int8", "uint16", ">i2", "int32", "uint64", "float16", "float32", ">f8"]


@pytest.fixture
def arrays(tmp_path):
    random = np.random.default_rng(0)
    made = {
        f"group/{n}": random.integers(0, 99, (3, n + 1, 5)).astype(it) for n, it in enumerate(TYPES)
    }
    made |= {"none": np.zeros((0, 4), np.float32), "one": np.array(2.5)}
    with h5py.File(tmp_path / "arrays.h5", "w") as file:
        for name, array in made.items():
            file.create_dataset(name, data=array, compression="gzip" if array.ndim == 3 else None)
    return tmp_path / "arrays.h5", made


def test_arrays_come_in_the_order_of_their_keys_with_progress(arrays):
    path, made = arrays
    assert hdf5.names(path) == list(made)
    keys, calls = [*reversed(made), "one"], []
    found = hdf5.load(path, iter(keys), progress=lambda *both: calls.append(both))
    for key, array in zip(keys, found, strict=True):
        np.testing.assert_array_equal(array, made[key].astype(made[key].dtype.name), strict=True)
    assert calls == [(done + 1, len(keys)) for done in range(len(keys))]
    assert (len(hdf5.load(path)), hdf5.load(path, [])) == (len(made), [])
    (row,) = hdf5.load(path, [("group/8", 2)], return_tensors="pt")
    assert torch.equal(row, torch.from_numpy(made["group/8"][2]))


def test_a_bad_key_costs_itself(arrays, tmp_path):
    path, _ = arrays
    keys = ["missing", "one", "group/9"]
    missing, one, large = hdf5.load(path, keys, return_exceptions=True, max_array_bytes=64)
    assert (missing.key, missing.kind, one, large.kind) == (
        "missing",
        "not_found",
        2.5,
        "too_large",
    )
    with pytest.raises(patchfeed.Failure, match="missing: read"):
        hdf5.load(path, keys)
    with pytest.raises(OSError, match=r"other\.h5"):
        hdf5.load(tmp_path / "other.h5", keys)
    with pytest.raises(TypeError, match="list"):
        hdf5.load(path, "one")


@pytest.mark.parametrize("keys", [None, ["one"]])
def test_a_build_without_hdf5_says_how_to_get_it(keys, monkeypatch):
    monkeypatch.setattr(hdf5, "AVAILABLE", False)
    for name in ("Arrays", "array_names"):
        monkeypatch.delattr(patchfeed._patchfeed, name)
    with pytest.raises(patchfeed.Error, match="--features hdf5"):
        hdf5.load("arrays.h5", keys)
