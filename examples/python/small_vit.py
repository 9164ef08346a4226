"""What the three examples with a framework share: arguments, loaders and a small model."""

import argparse
from pathlib import Path
from typing import Any

import patchfeed
import torch
import transformers

SIDE = 32


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", help="one with classes, and the splits train and test")
    parser.add_argument("out", type=Path, help="the folder for checkpoints")
    parser.add_argument("--batch-size", type=int, default=32, help="on each rank")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--save-every", type=int, default=500, metavar="STEPS")
    return parser.parse_args()


def loaders(args: argparse.Namespace) -> tuple[patchfeed.Loader, patchfeed.Loader]:
    """For training, and for evaluation."""
    options: dict[str, Any] = {"size": SIDE, "batch_size": args.batch_size, "return_tensors": "pt"}
    options |= {"shard": "auto", "full_batches": True}
    train = patchfeed.Loader(args.dataset, "vit", split="train", shuffle=42, flip=0.5, **options)
    return train, patchfeed.Loader(args.dataset, "vit", split="test", **options)


def model_for(loader: patchfeed.Loader) -> Any:
    if loader.dataset is None or loader.dataset.classes is None:
        raise SystemExit("the dataset names no classes")
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = transformers.ViTConfig(
        image_size=SIDE,
        patch_size=8,
        num_hidden_layers=1,
        num_labels=len(loader.dataset.classes),
        **sizes,
    )
    torch.manual_seed(0)
    return transformers.ViTForImageClassification(config)
