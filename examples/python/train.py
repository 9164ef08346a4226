"""Trains a small classifier on any number of ranks, and resumes on any other.

    torchrun --nproc-per-node 2 examples/python/train.py PHOTOS checkpoint.pt --stop-after 100
    torchrun --nproc-per-node 3 examples/python/train.py PHOTOS checkpoint.pt

Each rank prints a line of JSON for each step.
"""

import argparse
import json
import os
import sys
from pathlib import Path

import patchfeed
import torch
from torch import distributed, nn


def train(args: argparse.Namespace) -> None:
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    dataset = patchfeed.ClassFolder(args.photos)
    loader = patchfeed.Loader(
        dataset, "vit", batch_size=args.batch_size, shuffle=42, shard="auto", return_tensors="pt"
    )
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(3, 16, kernel_size=16, stride=16),
        nn.GELU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, len(dataset.classes or ())),
    )
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.003)
    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    if args.checkpoint.exists():
        saved = torch.load(args.checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        loader.load_state_dict(saved["loader"])
    parallel = nn.parallel.DistributedDataParallel(model)

    def save() -> None:
        # The position is the same on every rank.
        if rank == 0:
            pending = args.checkpoint.with_suffix(".pending")
            torch.save({name: part.state_dict() for name, part in parts.items()}, pending)
            pending.replace(args.checkpoint)

    steps = 0
    for epoch in range(loader.state_dict()["epoch"], args.epochs):
        loader.set_epoch(epoch)
        for batch in loader:
            # A sum, unlike a mean, is 0 for an empty batch, whose rank still joins the all-reduce.
            logits = parallel(batch.tensors["pixel_values"])
            loss = nn.functional.cross_entropy(logits, batch.targets["labels"], reduction="sum")
            optimizer.zero_grad()
            (loss / args.batch_size).backward()
            optimizer.step()

            step = {"rank": rank, "ranks": ranks, "epoch": epoch, "loss": loss.item()}
            step |= {"keys": batch.keys, "errors": list(map(str, batch.errors))}
            # One write, so that the ranks' lines do not mix.
            os.write(sys.stdout.fileno(), f"{json.dumps(step)}\n".encode())
            if (steps := steps + 1) == args.stop_after:
                return save()
        save()
    return None


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", type=Path, help="a folder with one subfolder for each class")
    parser.add_argument("checkpoint", type=Path, help="it is resumed, if it is there")
    parser.add_argument("--batch-size", type=int, default=32, help="on each rank")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--stop-after", type=int, metavar="STEPS")
    args = parser.parse_args()
    distributed.init_process_group("gloo")
    train(args)
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
