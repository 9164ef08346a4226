"""Fine-tunes a detector or a segmenter, with a random crop and flip, and prints each step's loss.

    fine_tune.py detr coco/annotations/instances_val2017.json
    fine_tune.py segformer ade --split train --classes 150 --model nvidia/mit-b0

Without --model it starts from a tiny model of random weights.
"""

import argparse
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import patchfeed
import torch
import transformers


def small_detr(classes: int) -> Any:
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    halves = {f"{half}_{key}": it for half in ("encoder", "decoder") for key, it in sizes.items()}
    config = transformers.DetrConfig(
        backbone_config=backbone, d_model=32, num_queries=20, num_labels=classes, **halves
    )
    return transformers.DetrForObjectDetection(config)


def small_segformer(classes: int) -> Any:
    config = transformers.SegformerConfig(
        hidden_sizes=[8, 16, 40, 64], depths=[1] * 4, decoder_hidden_size=32, num_labels=classes
    )
    return transformers.SegformerForSemanticSegmentation(config)


def small_processor(kind: str) -> Any:
    if kind == "detr":
        return transformers.DetrImageProcessor(size={"shortest_edge": 96, "longest_edge": 160})
    return transformers.SegformerImageProcessor(size={"height": 96, "width": 96})


def model_for(kind: str, classes: int, name: str | None = None) -> Any:
    torch.manual_seed(0)
    if name is None:
        return small_detr(classes) if kind == "detr" else small_segformer(classes)
    task = "ObjectDetection" if kind == "detr" else "SemanticSegmentation"
    auto = getattr(transformers, f"AutoModelFor{task}")
    return auto.from_pretrained(name, num_labels=classes, ignore_mismatched_sizes=True)


def train(model: Any, batches: Iterable[Mapping[str, Any]]) -> Iterator[float]:
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-4)
    for inputs in batches:
        loss = model(**inputs).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield loss.item()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=["detr", "segformer"])
    parser.add_argument("dataset", help="one with boxes for detr, or masks for segformer")
    parser.add_argument("--split")
    parser.add_argument("--model", help="a model's folder, or its name on the hub")
    parser.add_argument("--classes", type=int, help="how many, if the dataset does not name them")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--plain", action="store_true", help="no shuffle, crop or flip")
    args = parser.parse_args(arguments)

    processor = (
        patchfeed.Preprocessor.from_pretrained(args.model)
        if args.model
        else small_processor(args.kind)
    )
    drawn: dict[str, Any] = {} if args.plain else {"shuffle": 42, "random_crop": 0.5, "flip": 0.5}
    loader = patchfeed.Loader(
        args.dataset,
        processor,
        split=args.split,
        batch_size=args.batch_size,
        return_tensors="pt",
        **drawn,
    )
    classes = args.classes or len((loader.dataset and loader.dataset.classes) or [])
    if not classes:
        parser.error("the dataset names no classes: give --classes")
    batches = (it.tensors | it.targets for _ in range(args.epochs) for it in loader if it.keys)
    for loss in train(model_for(args.kind, classes, args.model), batches):
        print(loss, flush=True)


if __name__ == "__main__":
    main()
