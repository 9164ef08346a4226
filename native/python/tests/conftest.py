import os

import pytest
from support import Server, draw

# No test reaches a hub or a bucket other than its own.
os.environ.update(HF_HUB_OFFLINE="1", AWS_EC2_METADATA_DISABLED="true")


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("caches")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder / "patchfeed/data"


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Twenty pictures of different sizes, in three classes."""
    folder = tmp_path_factory.mktemp("photos")
    for index in range(20):
        path = folder / ["ant", "bee", "cat"][index % 3] / f"{index:02}.{['jpg', 'png'][index % 2]}"
        path.parent.mkdir(exist_ok=True)
        draw(40 + 13 * index, 200 - 7 * index, seed=index).save(path)
    return folder


@pytest.fixture(scope="session")
def paths(photos):
    return sorted(str(path) for path in photos.glob("*/*"))


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as running:
        yield running
