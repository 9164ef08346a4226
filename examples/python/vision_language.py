"""Trains a model of the Qwen2-VL family on packed conversations, and prints each step's loss.

    python vision_language.py DATASET MODEL

Each row of the dataset has none to many `images`, and `messages` in the form of a chat template.
"""

import argparse
from collections.abc import Iterator, Mapping
from typing import Any

import patchfeed
import torch
import transformers

IGNORED = -100


def token_ids(processor: Any, fields: Mapping[str, Any]) -> list[int]:
    """A conversation's tokens, with one for each picture."""
    text = processor.apply_chat_template(fields["messages"])
    return list(processor.tokenizer(text).input_ids)


def open_loader(dataset: str, processor: Any, **options: Any) -> patchfeed.Loader:
    def text_tokens(fields: dict[str, Any]) -> int:
        return sum(token != processor.image_token_id for token in token_ids(processor, fields))

    return patchfeed.Loader(
        dataset, processor.image_processor, text_tokens=text_tokens, return_tensors="pt", **options
    )


def samples(batch: patchfeed.Batch, processor: Any) -> Iterator[tuple[Any, Any]]:
    """Each sample's tokens, with all its pictures' placeholders, and those pictures' grids."""
    grids = batch.tensors["image_grid_thw"].split(batch.picture_counts)
    for key, fields, info, grid in zip(batch.keys, batch.fields, batch.infos, grids, strict=True):
        ids = torch.tensor(token_ids(processor, fields))
        is_picture, repeats = ids == processor.image_token_id, torch.ones_like(ids)
        if is_picture.sum() != len(grid):
            raise ValueError(f"{key} has {len(grid)} pictures, and marks {is_picture.sum()}")
        if len(grid):
            places = [picture["placeholders"] for picture in info["pictures"] or [info]]
            repeats[is_picture] = torch.tensor(places)
        yield ids.repeat_interleave(repeats), grid


def inputs_of(batch: patchfeed.Batch, processor: Any, model: Any, length: int) -> patchfeed.Tensors:
    shape = (batch.spans[-1].row + 1, length)
    input_ids = torch.full(shape, processor.tokenizer.pad_token_id)
    labels, positions = torch.full(shape, IGNORED), torch.zeros(4, *shape, dtype=torch.long)
    for span, (ids, grid) in zip(batch.spans, samples(batch, processor), strict=True):
        row, place = span.row, slice(span.offset, span.offset + span.length)
        is_picture = ids == processor.image_token_id
        input_ids[row, place], labels[row, place] = ids, ids.masked_fill(is_picture, IGNORED)
        # The sample before it must not learn to predict its first token.
        labels[row, span.offset] = IGNORED
        # Where the first positions start again, attention does too. The others are the pictures'.
        rotary, _ = model.model.get_rope_index(ids[None], is_picture[None].int(), grid)
        positions[0, row, place], positions[1:, row, place] = torch.arange(len(ids)), rotary[:, 0]
    pictures = batch.tensors if sum(batch.picture_counts) else {}
    return patchfeed.Tensors(input_ids=input_ids, labels=labels, position_ids=positions, **pictures)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset")
    parser.add_argument("model", help="such as Qwen/Qwen2-VL-2B-Instruct")
    parser.add_argument("--tokens", type=int, default=4096, help="in each row")
    parser.add_argument("--rows", type=int, default=1, help="in each batch")
    args = parser.parse_args()

    auto: Any = transformers
    processor = auto.AutoProcessor.from_pretrained(args.model)
    model = auto.AutoModelForImageTextToText.from_pretrained(args.model)
    model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu").train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
    packing = {"pack_tokens": args.tokens, "pack_rows": args.rows}
    for batch in open_loader(args.dataset, processor, shuffle=42, **packing):
        if not batch.keys:
            continue
        inputs = inputs_of(batch, processor, model, args.tokens).to(model.device)
        # With a cache, transformers would let the samples of a row see each other.
        loss = model(**inputs, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {batch.number}: {len(batch.keys)} samples, loss {loss.item():.6f}")


if __name__ == "__main__":
    main()
