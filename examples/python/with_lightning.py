"""Trains with Lightning, on two ranks. If it is run again, it goes on from its last checkpoint.

python examples/python/with_lightning.py hf://datasets/OWNER/NAME out
"""

from typing import Any

import lightning
import patchfeed
import small_vit
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class Classifier(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.scores: list[bool] = []

    def configure_optimizers(self) -> Any:
        return torch.optim.AdamW(self.parameters())

    def training_step(self, batch: patchfeed.Batch) -> Any:
        return self.model(**batch.tensors, **batch.targets).loss

    def validation_step(self, batch: patchfeed.Batch) -> None:
        is_right = self.model(**batch.tensors).logits.argmax(dim=1) == batch.targets["labels"]
        self.scores += is_right[~batch.repeats].tolist()

    def on_validation_epoch_end(self) -> None:
        counts = torch.tensor([sum(self.scores), len(self.scores)], device=self.device)
        right, scored = self.all_gather(counts).sum(dim=0).tolist()
        self.print(f"{right} of {scored} are right", flush=True)
        self.scores = []


args = small_vit.arguments(__doc__)
train, test = small_vit.loaders(args)
last = {"dirpath": args.out, "filename": "last", "enable_version_counter": False}
savers = [
    ModelCheckpoint(**last, every_n_train_steps=args.save_every),
    ModelCheckpoint(**last, save_on_train_epoch_end=True),
]
trainer = lightning.Trainer(
    devices=2,
    strategy="ddp",
    max_epochs=args.epochs,
    callbacks=savers,
    logger=False,
    num_sanity_val_steps=0,
)
checkpoint = args.out / "last.ckpt"
model = Classifier(small_vit.model_for(train))
trainer.fit(model, train, test, ckpt_path=checkpoint if checkpoint.exists() else None)
