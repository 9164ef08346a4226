"""Trains a small ViT with DeiT's recipe on scikit-learn's digits, and prints its accuracy.

    python examples/python/deit.py --seed 0
    python examples/python/deit.py --seed 0 --loader timm

The second line trains the same model through timm's own loader, for comparison.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import patchfeed
import timm
import torch
from PIL import Image
from sklearn.datasets import load_digits

SIDE, BATCH_SIZE, CLASSES = 32, 128, 10
MEAN = STD = (0.5, 0.5, 0.5)
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# It gives an epoch's pictures and soft targets.
Epoch = Callable[[], Iterator[tuple[Any, Any]]]


def write_digits(folder: Path) -> None:
    digits = load_digits()
    for number, (levels, digit) in enumerate(zip(digits.images, digits.target, strict=True)):
        path = folder / ("train" if number % 4 else "test") / str(digit) / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((levels * 255 / 16).astype("uint8")).resize((64, 64)).save(path)


def through_patchfeed(folder: Path, seed: int) -> Epoch:
    loader = patchfeed.Loader(
        patchfeed.ClassFolder(folder),
        "vit",
        size=SIDE,
        augment="deit",
        mixup=0.8,
        cutmix=1.0,
        label_smoothing=0.1,
        shuffle=seed,
        batch_size=BATCH_SIZE,
        drop_last=True,
        return_tensors="pt",
    )
    return lambda: ((batch.tensors.pixel_values, batch.targets.labels) for batch in loader)


def through_timm(folder: Path, seed: int) -> Epoch:
    loader = timm.data.create_loader(
        timm.data.ImageDataset(str(folder)),
        (3, SIDE, SIDE),
        BATCH_SIZE,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
        mean=MEAN,
        std=STD,
        use_prefetcher=False,
    )
    mix = timm.data.Mixup(0.8, 1.0, label_smoothing=0.1, num_classes=CLASSES)
    return lambda: (mix(pictures, labels) for pictures, labels in loader)


def train(epoch: Epoch, epochs: int) -> Any:
    sizes = {"embed_dim": 96, "depth": 4, "num_heads": 4, "num_classes": CLASSES}
    model = timm.models.VisionTransformer(img_size=SIDE, patch_size=8, **sizes).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.002, epochs + 1, pct_start=0.1)
    for _ in range(epochs):
        for pictures, targets in epoch():
            logits = model(pictures.to(DEVICE))
            torch.nn.functional.cross_entropy(logits, targets.to(DEVICE)).backward()
            optimizer.step()
            optimizer.zero_grad()
        rates.step()
    return model.eval()


def accuracy(model: Any, folder: Path) -> float:
    loader = patchfeed.Loader(patchfeed.ClassFolder(folder), "vit", size=SIDE, return_tensors="pt")
    batches = (batch.to(DEVICE) for batch in loader)
    with torch.no_grad():
        right = [model(it.tensors.pixel_values).argmax(1) == it.targets.labels for it in batches]
    return float(torch.cat(right).float().mean())


def main() -> None:
    loaders = {"patchfeed": through_patchfeed, "timm": through_timm}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--loader", choices=loaders, default="patchfeed")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--epochs", type=int, default=300)
    args = parser.parse_args()
    timm.utils.random_seed(args.seed)
    with tempfile.TemporaryDirectory() as folder:
        write_digits(Path(folder))
        model = train(loaders[args.loader](Path(folder, "train"), args.seed), args.epochs)
        print(f"accuracy {accuracy(model, Path(folder, 'test')):.4f}")


if __name__ == "__main__":
    main()
