"""The cache and mixes, as Python and the command take them."""

import json
import os
import subprocess
from pathlib import Path

import patchfeed
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import keys_of, output, script


def command(*arguments):
    words = [os.environ["PATCHFEED_COMMAND"], *map(str, arguments)]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def url(server, paths, tmp_path):
    pictures = [Path(path).read_bytes() for path in paths]
    pq.write_table(pa.table({"image": pictures}), tmp_path / "a.parquet", row_group_size=2)
    return f"{server.url}/a.parquet"


def test_the_command_reads_what_python_has_cached_and_shows_and_clears_it(url, server, own_cache):
    def requests():
        return len(server.requests), server.requests.clear()

    keys = keys_of(patchfeed.Loader(url, shuffle=1, window=3, epochs=1))
    assert requests()[0] > 5
    command("export", url, "--out", server.folder / "out", "--shuffle", 1, "--window", 3)
    assert requests()[0] == 1
    header = (server.folder / "out/00000.safetensors").read_bytes()
    header = json.loads(header[8 : 8 + int.from_bytes(header[:8], "little")])
    assert json.loads(header["__metadata__"]["keys"]) == keys
    command("check", url, "--cache", "false")
    assert requests()[0] > 10

    shown = command("cache")
    assert str(own_cache) in shown and "in 2 files" in shown
    assert "holds   0 bytes" in command("cache", "--clear")


@pytest.mark.parametrize("stream", [False, True])
def test_the_cache_is_where_it_is_named_or_nowhere(url, stream, own_cache, tmp_path):
    for cache in (False, tmp_path / "named"):
        assert len(keys_of(patchfeed.Loader(url, stream=stream, cache=cache, epochs=1))) == 20
    assert not own_cache.exists() and len(list(tmp_path.glob("named/*/*"))) == 2
    with pytest.raises(patchfeed.OptionError, match="cache: expected a folder, or false"):
        patchfeed.Loader(url, stream=stream, cache=3)


def test_a_mix_takes_its_share_of_each_input(url, photos):
    keys = keys_of(patchfeed.Loader([photos, url], mix=(3, 1), shuffle=1, num_samples=24))
    assert [len(keys), len(set(keys)), sum(url in key for key in keys)] == [24, 24, 6]


def test_a_full_disk_costs_no_row(server, paths, tmp_path):
    pictures = [Path(path).read_bytes() + os.urandom(1 << 20) for path in paths]
    pq.write_table(pa.table({"image": pictures}), tmp_path / "a.parquet", row_group_size=2)
    code = """
        import json, resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 19, 1 << 19))
        loader = patchfeed.Loader(sys.argv[1], shuffle=1, epochs=1)
        print(json.dumps([[it.keys, int(it.tensors["patches"].sum())] for it in loader]))
    """
    url = f"{server.url}/a.parquet"
    found = json.loads(output(*script(code), url))
    (batch,) = patchfeed.Loader(url, shuffle=1, epochs=1, cache=False)
    assert found == [[batch.keys, int(batch.tensors["patches"].sum())]] and len(batch.keys) == 20
