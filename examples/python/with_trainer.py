"""Trains with transformers' Trainer. If it is run again, it goes on from its last checkpoint.

torchrun --nproc-per-node 2 examples/python/with_trainer.py hf://datasets/OWNER/NAME out
"""

from typing import Any

import small_vit
import torch
from patchfeed.trainer import Trainer
from transformers import TrainingArguments
from transformers.trainer_utils import get_last_checkpoint


def score(found: Any) -> dict[str, float]:
    is_right = found.predictions.argmax(axis=1) == found.label_ids
    if trainer.is_world_process_zero():
        print(f"{is_right.sum()} of {len(is_right)} are right", flush=True)
    return {"accuracy": is_right.mean()}


args = small_vit.arguments(__doc__)
args.out.mkdir(exist_ok=True)
settings = TrainingArguments(
    args.out,
    num_train_epochs=args.epochs,
    eval_strategy="epoch",
    save_steps=args.save_every,
    save_total_limit=2,
    use_cpu=not torch.cuda.is_available(),
)
train, test = small_vit.loaders(args)
model = small_vit.model_for(train)
trainer = Trainer(model, settings, train_dataset=train, eval_dataset=test, compute_metrics=score)
trainer.train(resume_from_checkpoint=get_last_checkpoint(args.out))
trainer.accelerator.end_training()
