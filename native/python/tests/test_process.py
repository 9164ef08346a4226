"""Signals, threads, forks and the interpreter's end."""

import signal
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import patchfeed
import pytest
from support import DEADLINE_SECONDS, draw, keys_of, output, python, script


@pytest.mark.parametrize(
    "waits",
    [
        "patchfeed.Preprocessor(url + '/held.json')",
        "patchfeed.Preprocessor()(url + '/held.png')",
        "patchfeed.Loader(url + '/held.tar')",
        "patchfeed.Loader(url + '/held.png', batch_tokens=99)",
        "with patchfeed.Loader(url + '/held.png') as loader: list(loader)",
        "list(patchfeed.Loader(url + '/held.tar', stream=True))",
    ],
)
def test_ctrl_c_ends_a_wait_that_nothing_else_would(waits, server):
    code = (
        f"import signal; signal.signal(2, signal.default_int_handler); url = sys.argv[1]\n{waits}"
    )
    with python(*script(code), server.url) as child:
        assert server.asked.wait(DEADLINE_SECONDS)
        child.send_signal(signal.SIGINT)
        assert child.communicate()[1].endswith("KeyboardInterrupt\n")
    assert child.returncode == -signal.SIGINT
    # It did not wait for the first request to time out.
    assert len(server.requests) == 1


def test_a_handler_may_save_the_position_and_the_epoch_goes_on(server, tmp_path):
    draw(20, 20).save(tmp_path / "held.png")
    code = """
        import signal
        def save(*_):
            raise InterruptedError(loader.state_dict()["next"])
        signal.signal(signal.SIGTERM, save)
        loader = patchfeed.Loader(sys.argv[1:], batch_size=1, epochs=1)
        batches = iter(loader)
        try:
            print(flush=True)
            next(batches)
        except InterruptedError as saved:
            print(saved, flush=True)
        print([batch.indices for batch in batches])
    """
    with python(*script(code), f"{server.url}/held.png") as child:
        child.stdout.readline()
        child.send_signal(signal.SIGTERM)
        assert child.stdout.readline() == "0\n"
        server.release.set()
        assert child.communicate() == ("[[0]]\n", "")


def test_other_threads_run_while_one_waits_and_may_close_its_loader(server):
    loader = patchfeed.Loader(f"{server.url}/held.png")
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(list, loader)
        assert server.asked.wait(DEADLINE_SECONDS)
        assert loader.state_dict()["next"] == 0
        loader.close()
        with pytest.raises(patchfeed.Error, match="after close"):
            waiting.result(DEADLINE_SECONDS)


def test_the_gil_is_free_while_a_picture_loads(server, tmp_path):
    # The server is a thread of this interpreter, and the caller's own thread does the loading.
    draw(20, 20).save(tmp_path / "a.png")
    url = f"{server.url}/a.png"
    assert patchfeed.Preprocessor(workers=0).batch(url).keys == [url]
    assert keys_of(patchfeed.Loader(url, workers=0)) == [url]


def test_the_interpreter_ends_cleanly_with_everything_open(paths, server, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=np.arange(1 << 20), compression="gzip")
    code = """
        import threading
        url, file, *paths = sys.argv[1:]
        loader = patchfeed.Loader(paths * 50, sampler=lambda *_: range(999), prefetch=99)
        kept = next(iter(loader))
        arrays = patchfeed.hdf5.iterate(file, ["a"] * 999)
        next(arrays)
        preprocessor = patchfeed.Preprocessor()
        def work():
            while True:
                preprocessor([open(paths[0], "rb").read()] * 9)
        threading.Thread(target=work, daemon=True).start()
        threading.Thread(target=list, args=[patchfeed.Loader(url)], daemon=True).start()
        preprocessor(paths)
    """
    with python(*script(code), f"{server.url}/held.png", tmp_path / "a.h5", *paths) as child:
        assert child.communicate() == ("", "")
    assert child.returncode == 0


def test_a_fork_has_its_own_workers_and_connections(paths, server, tmp_path):
    draw(20, 20).save(tmp_path / "a.png")
    code = """
        import os
        url, *paths = sys.argv[1:]
        preprocessor, loader = patchfeed.Preprocessor(), patchfeed.Loader(paths, batch_size=1)
        batches = iter(loader)
        kept = next(batches)
        preprocessor(url)
        if os.fork() == 0:
            preprocessor(url)
            print(len(list(patchfeed.Loader(paths))), kept.tensors.patches.any())
            try:
                next(batches)
            except patchfeed.Error as error:
                print(error)
        else:
            print(os.wait()[1], len(list(batches)))
            preprocessor(url)
    """
    child, refusal, parent = output(*script(code), f"{server.url}/a.png", *paths).splitlines()
    assert (child, parent) == ("1 True", "0 19")
    assert "before a fork" in refusal
    before, forked, after = (port for _, port in server.requests)
    assert before == after != forked


def test_it_needs_only_numpy(paths):
    code = """
        for name in ("torch", "PIL", "transformers", "ml_dtypes"):
            assert name not in sys.modules
            sys.modules[name] = None
        del sys.modules["transformers"]
        qwen = patchfeed.Preprocessor("qwen2-vl")
        print(qwen.merge_size, *qwen(sys.argv[1]), len(patchfeed.Loader(sys.argv[1])))
        try:
            patchfeed.Preprocessor("vit", dtype="bf16")(sys.argv[1])
        except patchfeed.OptionError as error:
            print(error)
    """
    works, refusal = output(*script(code), paths[0]).splitlines()
    assert works == "2 pixel_values image_grid_thw 1"
    assert "ml_dtypes" in refusal
