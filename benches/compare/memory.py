"""The peak memory of a process and its descendants, from Linux's /proc.

It is the sum of proportional set sizes, so a page that forked workers share counts once. Sampling
takes CPU time, so a run that is watched is never also timed.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SAMPLE_SECONDS = 0.005


def read(path: Path) -> str:
    """Nothing, if the process has ended."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def family(root: int) -> list[int]:
    parents = {}
    for path in Path("/proc").glob("[0-9]*"):
        if fields := read(path / "stat").rpartition(")")[2].split():
            parents[int(path.name)] = int(fields[1])
    members = [root]
    for member in members:
        members.extend(pid for pid, parent in parents.items() if parent == member)
    return members


def kibibytes(pid: int) -> int:
    found = re.search(r"^Pss: +(\d+)", read(Path(f"/proc/{pid}/smaps_rollup")), re.MULTILINE)
    return int(found[1]) if found else 0


class Peak:
    def __init__(self) -> None:
        # None where there is no /proc.
        self.megabytes: float | None = None

    @contextmanager
    def watching(self, pid: int) -> Iterator[None]:
        done = threading.Event()

        def sample() -> None:
            while not done.wait(SAMPLE_SECONDS):
                if total := sum(map(kibibytes, family(pid))):
                    self.megabytes = max(self.megabytes or 0, total * 1024 / 1e6)

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            yield
        finally:
            done.set()
            sampler.join()
