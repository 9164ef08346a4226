"""The results as Markdown, and their place in a page."""

import os
import platform
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import memory
from chart import figure, svg
from contenders import (
    EXACT,
    FAST,
    FLOOR,
    OURS,
    PEERS,
    SMALL_PEERS,
    WASM_EXACT,
    WASM_FAST,
    Contender,
)
from measure import Folder, Pair
from runners import BATCH_SIZE, CompareError

START, END = "<!-- compare:start -->", "<!-- compare:end -->"
NONE = "n/a"

# Each of ours, and the peer that it is held against. None is the fastest on that folder.
MATCHES = (
    (EXACT, "pillow"),
    (EXACT, "torchvision"),
    (EXACT, None),
    (FAST, None),
    (WASM_EXACT, "wasm-vips"),
    (WASM_FAST, "sharp"),
    (WASM_FAST, None),
)


def plain(name: str) -> str:
    """A folder's name, so that Markdown shows it as it is."""
    return re.sub(r"([\\`*_|<>\[\]&~$])", r"\\\1", name)


def table(heads: Sequence[str], folders: Sequence[Folder], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---"] * len(heads) + ["--:"] * len(folders)
    lines = [[*heads, *(plain(folder.name) for folder in folders)], rule, *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def cell(value: float | None) -> str:
    return NONE if value is None else figure(value)


def ratio_cell(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 1 else f"**{ratio:.2f}, slower**"


def lead(folder: Folder, ours: Contender, name: str | None) -> str:
    peers = [who for who in folder.cpu_ms if who.name in PEERS]
    peer = PEERS[name] if name else min(peers, key=folder.cpu_ms.__getitem__)
    shown = ratio_cell(folder.cpu_ms[peer] / folder.cpu_ms[ours])
    return shown if name else f"{shown} ({peer.name})"


def one_worker(folders: Sequence[Folder]) -> Iterator[str]:
    timed = [who for who in folders[0].cpu_ms if who != FLOOR]
    yield "### CPU milliseconds per image, on one worker"
    rows = []
    for who in [*timed, FLOOR]:
        name = f"**{who.name}**" if who in OURS else who.name
        times = (cell(folder.cpu_ms.get(who)) for folder in folders)
        rows.append([name, who.decoding, who.resize, who.icc, *times])
    yield table(["", "JPEG scale", "filter", "ICC"], folders, rows)
    yield (
        "The native rows are the whole `export` command, until its last file is on the disk.\n"
        "The others run in a warm process and write nothing. The floor is libjpeg-turbo decoding\n"
        "the JPEGs at 1/8 scale and doing nothing else, which is nearly all entropy decoding."
    )
    names = {who.name for who in timed if who not in OURS}
    rows = [
        [ours.name, name or "the fastest peer", *(lead(folder, ours, name) for folder in folders)]
        for ours, name in MATCHES
        if ours in timed and (name in names if name else names)
    ]
    if rows:
        yield "### The peer's CPU time over ours"
        yield table(["", "against"], folders, rows)


def small(folders: Sequence[Folder]) -> Iterator[str]:
    def both(folder: Folder, peer: Contender) -> str:
        theirs, ours = folder.small_ms[peer], folder.small_ms[SMALL_PEERS[peer]]
        return f"{ratio_cell(theirs / ours)} ({figure(theirs)} / {figure(ours)})"

    rows = [
        [ours.name, peer.name, *(both(folder, peer) for folder in folders)]
        for peer, ours in SMALL_PEERS.items()
        if peer in folders[0].small_ms
    ]
    if rows:
        yield "### At 224 pixels: the peer's CPU milliseconds over ours"
        yield table(["", "against"], folders, rows)
        yield (
            "Each side makes normalised floats: by CLIP's recipe, or by a random resized crop for\n"
            "training, whose draws differ but are spread alike. Ours is exact. In Chromium the\n"
            "time is that of all its processes, and the peer has the browser decode and resize."
        )


def latency(folders: Sequence[Folder]) -> Iterator[str]:
    if any(folder.latency for folder in folders):
        picks: dict[str, Callable[[list[float]], float]] = {
            "least": min,
            "median": statistics.median,
            "most": max,
        }
        rows = [
            [name, *(cell(pick(it.latency) if it.latency else None) for it in folders)]
            for name, pick in picks.items()
        ]
        yield "### One JPEG alone: its time on two idle workers over its time on one"
        yield table([""], folders, rows)


def pair_rows(
    folders: Sequence[Folder],
    pick: Callable[[Folder], Pair],
    labels: tuple[str, str, str],
    ratio: Callable[[float, float], float],
) -> list[list[str]]:
    pairs = list(map(pick, folders))
    if all(pair == Pair() for pair in pairs):
        return []
    ratios = (ratio(p.first, p.second) if p.first and p.second else None for p in pairs)
    return [
        [labels[0], *(cell(pair.first) for pair in pairs)],
        [labels[1], *(cell(pair.second) for pair in pairs)],
        [f"**{labels[2]}**", *map(cell, ratios)],
    ]


def two_workers(folders: Sequence[Folder]) -> Iterator[str]:
    labels = ("images per second, one worker", "images per second, two workers", "two over one")
    rows = pair_rows(folders, lambda it: it.scaling, labels, lambda one, two: two / one)
    labels = ("peak MB, two workers", "peak MB, ten times the inputs", "ten times over once")
    rows += pair_rows(folders, lambda it: it.growth, labels, lambda once, ten: ten / once)
    if rows:
        yield "### `export` on more workers and more inputs"
        yield table([""], folders, rows)

    labels = ("patchfeed, images per second", "DataLoader, images per second", "ours over theirs")
    rows = pair_rows(folders, lambda it: it.epoch_rate, labels, lambda ours, other: ours / other)
    labels = ("patchfeed, peak MB", "DataLoader, peak MB", "ours over theirs")
    rows += pair_rows(folders, lambda it: it.epoch_memory, labels, lambda ours, other: ours / other)
    if rows:
        yield "### A whole epoch on two workers"
        yield table([""], folders, rows)
        yield (
            f"Both hand over stacked `uint8` tensors of {BATCH_SIZE} padded pictures, from the\n"
            "same list of repeated files. Ours is `patchfeed bench`, in exact mode, and also\n"
            "makes the recipe's small tensors. PyTorch's DataLoader runs the torchvision peer in\n"
            "workers that have already started. Memory is that of the whole process tree, with\n"
            "shared pages counted once."
        )


def safe_export(folders: Sequence[Folder]) -> Iterator[str]:
    labels = ("ms into memory", "ms onto the disk", "disk over memory")
    rows = pair_rows(folders, lambda it: it.syncing, labels, lambda memory, disk: disk / memory)
    if rows:
        rows.append(["ms to check it, with `--resume`", *(cell(it.verify_ms) for it in folders)])
        yield "### What a safe export costs"
        yield table([""], folders, rows)
        yield (
            "Each is the wall time of one command over the folder, on two workers. In memory\n"
            "(`/dev/shm`) there is nothing to sync. The check starts the command, and reads and\n"
            "sums every byte, so it is an upper bound on what the checksums add to an export."
        )


def hardware() -> str:
    about = memory.read(Path("/proc/cpuinfo"))
    model = re.search(r"^model name\s*: (.+)", about, re.MULTILINE)
    sets = {" avx512vbmi": ", AVX-512", " avx2": ", AVX2"}
    simd = next((name for flag, name in sets.items() if flag in about), "")
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores{simd}"


def versions_line(versions: Mapping[str, str]) -> str:
    return f"Versions: {', '.join(f'{name} {version}' for name, version in versions.items())}."


def markdown(folders: Sequence[Folder], rounds: int, versions: Mapping[str, str]) -> str:
    sizes = (
        f"{plain(folder.name)}: {len(folder.paths)}"
        + (f", without {folder.left_out} that a contender cannot load" if folder.left_out else "")
        for folder in folders
    )
    setting = (
        f"Measured by `scripts/compare` in one run, best of {rounds}, on {hardware()}.\n"
        f"Images in {'; '.join(sizes)}.\n"
        f"{versions_line(versions)}"
    )
    sections = (one_worker, small, latency, two_workers, safe_export)
    parts = [*(part for section in sections for part in section(folders)), setting]
    return "\n\n".join(parts) + "\n"


def around_markers(page: Path) -> tuple[str, str]:
    """What `page` holds before and after the place for the results."""
    before, _, rest = page.read_text(encoding="utf-8").partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise CompareError(f"{page} needs the lines {START} and {END}")
    return before, after


def write(page: Path, folders: Sequence[Folder], results: str) -> None:
    """Put `results` between the markers of `page`, and the chart beside it."""
    before, after = around_markers(page)
    chart = page.with_suffix(".svg")
    chart.write_text(svg(folders), encoding="utf-8")
    picture = f"![CPU time per image, as in the first table below]({quote(chart.name)})"
    page.write_text(f"{before}{START}\n\n{picture}\n\n{results}\n{END}{after}", encoding="utf-8")
