"""transformers' `Trainer`, for a `Loader` as its `train_dataset` or `eval_dataset`."""

from collections.abc import Iterator
from typing import Any

import torch
import transformers
from accelerate.utils import recursively_apply

from ._batch import converter
from ._errors import OptionError
from ._loader import Loader


class Steps:
    """A loader's batches as `Trainer` takes them: dicts of torch's tensors, none of them empty."""

    def __init__(self, loader: Loader, *, skip: int = 0, scores: bool = False) -> None:
        loader._convert = converter("pt")
        if not loader._options["full_batches"]:
            loader._restart(full_batches=True)
        self.loader, self.dataset, self.skip, self.scores = loader, loader.dataset, skip, scores
        # How many samples the latest batch has, and how many of the first are its own.
        self.rows = self.own = 0

    def __len__(self) -> int:
        return len(self.loader)

    def set_epoch(self, epoch: int) -> None:
        if self.skip:
            self.loader._skip_into(epoch, self.skip)
        else:
            self.loader.set_epoch(epoch)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        if self.scores:
            self.set_epoch(0)
        for batch in self.loader:
            inputs = {**batch.tensors, **batch.targets}
            self.rows, self.own = len(batch.keys), int((~batch.repeats).sum())
            # A repeat would count twice in the batch's loss.
            if self.scores and self.own and all(len(it) == self.rows for it in inputs.values()):
                inputs, self.rows = {name: it[: self.own] for name, it in inputs.items()}, self.own
            yield inputs


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """The loader's order, batch size and share of the data count, not those of the arguments."""

    def get_train_dataloader(self) -> Any:
        if not isinstance(self.train_dataset, Loader):
            return super().get_train_dataloader()
        return Steps(self.train_dataset)

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        if not isinstance(dataloader, Steps):
            return super().get_resumed_dataloader(dataloader, num_batches)
        if dataloader.dataset is None:
            raise OptionError("Trainer cannot tell the epoch of a stream, and so cannot resume one")
        return Steps(dataloader.loader, skip=num_batches)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        data = self.eval_dataset if eval_dataset is None else eval_dataset
        data = self.eval_dataset[data] if isinstance(data, str) else data
        if not isinstance(data, Loader):
            return super().get_eval_dataloader(eval_dataset)
        return Steps(data, scores=True)

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        if not isinstance(test_dataset, Loader):
            return super().get_test_dataloader(test_dataset)
        return Steps(test_dataset, scores=True)

    def evaluation_loop(self, dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(dataloader, Steps):
            if self.args.batch_eval_metrics:
                raise OptionError("batch_eval_metrics does not work with a patchfeed.Loader")
            # The loop puts its own function back when it ends.
            self.gather_function = lambda data: recursively_apply(self._gather, data, dataloader)
        return super().evaluation_loop(dataloader, *args, **kwargs)

    def _gather(self, rows: Any, steps: Steps) -> Any:
        """All ranks' rows for their own samples, in the order that those were dealt in."""
        if len(rows) != steps.rows:
            # The batch's loss, which comes as many times as the arguments' batch size says.
            rows = rows[:1].expand(steps.rows)
        is_own = (torch.arange(steps.rows, device=rows.device) < steps.own).int()
        ranks = self.accelerator.num_processes

        def dealt(own: Any) -> Any:
            gathered = self.accelerator.gather(
                self.accelerator.pad_across_processes(own.contiguous())
            )
            return gathered.unflatten(0, (ranks, -1)).transpose(0, 1).flatten(0, 1)

        return dealt(rows)[dealt(is_own).bool()]
