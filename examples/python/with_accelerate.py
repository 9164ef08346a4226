"""Trains with accelerate. If it is run again, it goes on from its last checkpoint.

torchrun --nproc-per-node 2 examples/python/with_accelerate.py hf://datasets/OWNER/NAME out
"""

import small_vit
import torch
from accelerate import Accelerator

args = small_vit.arguments(__doc__)
accelerator = Accelerator(cpu=not torch.cuda.is_available())
train, test = small_vit.loaders(args)
model = small_vit.model_for(train)
model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters()))
accelerator.register_for_checkpointing(train)
if args.out.exists():
    accelerator.load_state(args.out)

for epoch in range(train.state_dict()["epoch"], args.epochs):
    model.train()
    train.set_epoch(epoch)
    for batch in train:
        batch.to(accelerator.device)
        accelerator.backward(model(**batch.tensors, **batch.targets).loss)
        optimizer.step()
        optimizer.zero_grad()
        if (batch.number + 1) % args.save_every == 0:
            accelerator.save_state(args.out)

    model.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=accelerator.device)
    for batch in test:
        batch.to(accelerator.device)
        with torch.no_grad():
            is_right = model(**batch.tensors).logits.argmax(dim=1) == batch.targets["labels"]
        counts += torch.stack([is_right[~batch.repeats].sum(), (~batch.repeats).sum()])
    right, scored = accelerator.reduce(counts, "sum").tolist()
    accelerator.print(f"{right} of {scored} are right", flush=True)
    accelerator.save_state(args.out)
accelerator.end_training()
