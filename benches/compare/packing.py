"""How much of a budget of tokens packing wastes on mixed sizes, and what counting the tokens costs.

    scripts/test-python --run benches/compare/packing.py PHOTO...

It makes conversations with none to four JPEGs of 100 to 1,000 pixels a side, and texts of about 200
tokens. Waste is counted in the batches that a loader delivers, under Qwen2-VL's processor.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import patchfeed
import transformers
from PIL import Image, ImageOps

FILES = 200
PADDED_BATCH = 8
PROCESSOR: Any = transformers.Qwen2VLImageProcessor()


def write(folder: Path, photos: list[str], count: int) -> list[dict[str, Any]]:
    draw = random.Random(0)
    for number in range(FILES):
        size = (draw.randint(100, 1000), draw.randint(100, 1000))
        photo = Image.open(photos[number % len(photos)]).convert("RGB")
        ImageOps.fit(photo, size).save(folder / f"{number}.jpg", quality=90)
    rows = [
        {
            "images": [f"{draw.randrange(FILES)}.jpg" for _ in range(pictures)],
            "text": min(round(draw.lognormvariate(5.3, 0.9)), 2000),
        }
        for pictures in draw.choices(range(5), [15, 60, 15, 6, 4], k=count)
    ]
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return rows


def in_order(lengths: list[int], budget: int) -> int:
    """The rows of a packer that begins another when the next sample does not fit."""
    rows, room = 0, 0
    for length in lengths:
        rows, room = (rows, room - length) if length <= room else (rows + 1, budget - length)
    return rows


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def by_processor(path: Path) -> int:
    return int(PROCESSOR(Image.open(path), return_tensors="pt").image_grid_thw.prod()) // 4


def by_header(path: Path) -> int:
    width, height = Image.open(path).size
    return int(PROCESSOR.get_number_of_image_patches(height, width, {})) // 4


def compare(folder: Path, rows: list[dict[str, Any]], budgets: list[int]) -> None:
    def loader(budget: int, **options: Any) -> patchfeed.Loader:
        options |= {"pack_tokens": budget, "text_tokens": "text", "shuffle": 0, "epochs": 1}
        return patchfeed.Loader(folder / "rows.jsonl", PROCESSOR, dtype="u8", **options)

    def counted(tokens: Callable[[Path], int]) -> list[int]:
        return [row["text"] + sum(tokens(folder / it) for it in row["images"]) for row in rows]

    lengths, header_seconds = timed(lambda: counted(by_header))
    print(f"{len(rows)} samples of {min(lengths)} to {max(lengths)} tokens\n")
    print("| rows of | patchfeed wastes | packing in order wastes |\n|---|---|---|")
    for budget in budgets:
        spans = [dict(zip(it.indices, it.spans, strict=True)) for it in loader(budget)]
        found = {index: span.length for row in spans for index, span in row.items()}
        fitting = {index: length for index, length in enumerate(lengths) if length <= budget}
        if found != fitting or any(sum(it.length for it in row.values()) > budget for row in spans):
            raise SystemExit("the rows do not hold the samples, at transformers' lengths")
        counts = len(spans), in_order([*fitting.values()], budget)
        ours, theirs = (1 - sum(fitting.values()) / (count * budget) for count in counts)
        print(f"| {budget} | {ours:.2%} | {theirs:.1%} |")
    batches = [lengths[at : at + PADDED_BATCH] for at in range(0, len(lengths), PADDED_BATCH)]
    padded = sum(len(batch) * max(batch) for batch in batches)
    print(f"\nPadded batches of {PADDED_BATCH} waste {1 - sum(lengths) / padded:.0%}.")

    # With no workers nothing is decoded ahead, so this is the count alone.
    _, seconds = timed(lambda: loader(max(budgets), workers=0))
    decoded, decoded_seconds = timed(lambda: counted(by_processor))
    if decoded != lengths:
        raise SystemExit("the processor's counts are not those from its headers")
    print(
        f"Counting takes {1e6 * seconds / len(rows):.0f} us of CPU a sample. Pillow's headers take "
        f"{header_seconds / seconds:.1f} times that, the processor {decoded_seconds / seconds:.0f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", nargs="+")
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--budgets", type=int, nargs="+", default=[4096, 8192, 16384])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        compare(Path(name), write(Path(name), args.photos, args.samples), args.budgets)


if __name__ == "__main__":
    main()
