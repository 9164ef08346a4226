"""The loader, in the shape of PyTorch's."""

import json
import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, cast

from . import _patchfeed
from ._batch import Batch, TensorKind, converter, unpack
from ._dataset import BoxFormat, Dataset, Inputs, Task, cache_of, names_of
from ._errors import OptionError
from ._preprocessor import Preprocessor
from ._recipe import Path, RecipeLike, to_json

Sampler: TypeAlias = Callable[[int, int], Iterable[int]] | Iterable[int]
BatchSampler: TypeAlias = Callable[[int, int], Iterable[Iterable[int]]] | Iterable[Iterable[int]]
TextTokens: TypeAlias = Callable[[dict[str, Any]], int] | str | int | Iterable[int]


class Loader:
    """Batches of a model's tensors, made on all cores ahead of the loop. Each `for` is one epoch.

    `inputs` are what a `Dataset` takes, or one. `recipe` and its options are what a `Preprocessor`
    takes. `shuffle` is a seed. `shard` is `"auto"`, `(rank, world_size)`, or `False` for all of the
    data. Every rank gets the same number of batches, the last one empty if need be. A sample that
    fails is logged, and is in `batch.errors`. Too many end the epoch with an `InputError`. With
    `full_batches`, other samples fill such places, and are marked in `batch.repeats`.

    `pack_tokens` packs samples into rows of so many tokens, `pack_rows` to a batch: see
    `batch.spans`. `text_tokens` counts each sample's tokens beside its pictures'. It is a function
    of its fields, a field's name, a list, or one number for all.
    """

    def __init__(
        self,
        inputs: Inputs | Dataset,
        recipe: RecipeLike = "jtp3",
        *,
        batch_size: int | None = None,
        batch_tokens: int | None = None,
        pack_tokens: int | None = None,
        pack_rows: int | None = None,
        text_tokens: TextTokens | None = None,
        drop_last: bool = False,
        even_batches: bool = True,
        full_batches: bool = False,
        padding: Literal["budget", "longest"] | None = None,
        return_tensors: TensorKind = None,
        pin_memory: bool = False,
        shuffle: int | bool | None = None,
        window: int | None = None,
        seed: int | None = None,
        shard: str | tuple[int, int] | Literal[False] | None = None,
        weights: Iterable[float] | None = None,
        mix: Iterable[float] | None = None,
        num_samples: int | None = None,
        replacement: bool = True,
        repeat_each: int | None = None,
        sampler: Sampler | None = None,
        batch_sampler: BatchSampler | None = None,
        as_ready: bool = False,
        epochs: int | None = None,
        target: str | None = None,
        task: Task | None = None,
        box_format: BoxFormat | None = None,
        object_masks: bool = False,
        label_smoothing: float | None = None,
        num_classes: int | None = None,
        max_failures: float | None = None,
        config: str | None = None,
        split: str | None = None,
        labels: bool = False,
        image_column: str | None = None,
        parts: Iterable[str] = (),
        parse_json: bool = False,
        stream: bool = False,
        cache: Path | bool = True,
        cache_bytes: int | None = None,
        workers: int | None = None,
        prefetch: int | None = None,
        timeout: float | None = None,
        patience: float | None = None,
        reads: int | None = None,
        max_read_bytes: int | None = None,
        **recipe_options: Any,
    ) -> None:
        self._convert = converter(return_tensors)
        if pin_memory and return_tensors != "pt":
            raise OptionError('pin_memory needs return_tensors="pt"')
        # As in torch's DataLoader, it does nothing without an accelerator.
        self._pins = pin_memory and sys.modules["torch"].accelerator.is_available()
        rules = Preprocessor(recipe, **recipe_options)._current()
        if isinstance(shuffle, bool):
            shuffle, seed = (seed or 0, None) if shuffle else (None, seed)
        shared = getattr(getattr(batch_sampler, "sampler", sampler), "num_replicas", 1)
        if shared > 1:
            if shard:
                raise OptionError(
                    f"the sampler takes a share of {shared} ranks already: leave out shard"
                )
            shard = False
        plain: dict[str, Any] = {
            "batch_size": batch_size,
            "batch_tokens": batch_tokens,
            "pack_tokens": pack_tokens,
            "pack_rows": pack_rows,
            "text_tokens": None if callable(text_tokens) else listed(text_tokens),
            "drop_last": drop_last,
            "even_batches": even_batches,
            "full_batches": full_batches,
            "padding": padding,
            "shuffle": shuffle,
            "window": window,
            "seed": seed,
            "shard": shard,
            "mix": None if mix is None else [*map(float, mix)],
            "num_samples": num_samples,
            "replacement": replacement,
            "as_ready": as_ready,
            "epochs": epochs,
            "repeat_each": repeat_each,
            "label_smoothing": label_smoothing,
            "num_classes": num_classes,
            "max_failures": max_failures,
            "stream": stream,
            "prefetch": prefetch,
        }
        others = {
            "weights": None if weights is None else list(weights),
            "sampler": of_epoch(sampler, operator.index),
            "batch_sampler": of_epoch(batch_sampler, lambda batch: [*map(operator.index, batch)]),
            "text_tokens": of_fields(text_tokens) if callable(text_tokens) else None,
            "workers": workers,
            "timeout": timeout,
            "patience": patience,
            "reads": reads,
            "max_read_bytes": max_read_bytes,
        }
        listing: dict[str, Any] = {
            "config": config,
            "split": split,
            "labels": labels,
            "image_column": image_column,
            "parts": [parts] if isinstance(parts, str) else list(parts),
            "parse_json": parse_json,
            "cache": cache_of(cache),
            "cache_bytes": cache_bytes,
        }
        wanted: dict[str, Any] = {"target": target, "task": task, "box_format": box_format}
        wanted["object_masks"] = object_masks
        self.dataset: Dataset | None = None
        """The samples of all ranks. A stream has no list of them."""
        if isinstance(inputs, Dataset):
            self.dataset = inputs
        elif not stream:
            self.dataset, listing = (
                Dataset(inputs, **listing, **wanted, patience=patience, _model=rules),
                {},
            )
        source = names_of(cast(Inputs, inputs)) if self.dataset is None else self.dataset._listed
        self._inputs = source, rules, others
        self._options = plain | listing | wanted
        # The epoch that was entered last, unless it has ended.
        self._entered: Entered | None = None
        # The process group that it was started in, and whether one must still come.
        self._group, self._awaits_group = process_group(), False
        try:
            self._started = self._start()
        except OptionError:
            # Lightning's processes know their ranks only once `fit` has made the group.
            is_known = self._group or "RANK" in os.environ
            if shard != "auto" or is_known or "torch.distributed" not in sys.modules:
                raise
            self._started, self._awaits_group = self._start(shard=False), True
        self.notes: list[str] = [] if self.dataset is None else self.dataset.notes
        """What was left out or changed so far. Each is also logged, once."""

    def _start(self, **changes: object) -> _patchfeed.Loader:
        (source, rules, others), options = self._inputs, self._options | changes
        shard = self._group if options["shard"] == "auto" and self._group else options["shard"]
        options["shard"] = "/".join(map(str, shard)) if isinstance(shard, tuple | list) else shard
        world = {"world": self._group and self._group[1]}
        return _patchfeed.Loader(source, rules, to_json(options), others | world)

    def _restart(self, **changes: object) -> None:
        """Goes on from its position with other options, or in the process group of today."""
        state = None if self._started.epoch() is None else json.loads(self._started.state())
        started = self._start(**changes, resume=state)
        self._started.close()
        self._started, self._entered = started, None
        self._options |= changes

    @property
    def _loader(self) -> _patchfeed.Loader:
        """The compiled loader, for this rank's share as far as that is known by now."""
        if self._options["shard"] in (None, "auto") and not self._entered:
            earlier, group = self._group, process_group() or self._group
            if self._awaits_group or group != earlier:
                self._group, self._awaits_group = group, True
                self._restart()
                self._awaits_group = False
        return self._started

    @property
    def sampler(self) -> "Epochs":
        """Where Lightning looks for `set_epoch`."""
        return Epochs(self)

    batch_sampler = None

    def __iter__(self) -> Iterator[Batch]:
        """The next epoch. The rest of one that was left early is discarded."""
        return Epoch(self)

    def __len__(self) -> int:
        """How many batches a whole epoch has on this rank."""
        if (batches := self._loader.len()) is None:
            raise TypeError("a stream has no length")
        return batches

    def __bool__(self) -> bool:
        return True

    def set_epoch(self, epoch: int) -> None:
        """Makes `epoch` the next one. If it is the next already, a resumed position stays."""
        if self._entered and self._entered.is_spent and not self._options["as_ready"]:
            # Frameworks count batches, and never ask for the one after the last.
            spent, self._entered = self._entered.epoch, None
            self._started.next(spent)
        if self._entered or self._loader.epoch() != epoch:
            self._skip_into(epoch, 0)

    def _skip_into(self, epoch: int, batches: int) -> None:
        self._loader.set_epoch(epoch, batches)
        self._entered = None

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was delivered, as Rust and JavaScript save it."""
        return dict(json.loads(self._loader.state()))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next `for` go on from there. Ranks, workers and batch size may differ."""
        self._loader.load_state(to_json(state))
        self._entered = None

    def stats(self) -> dict[str, float]:
        """What was delivered. If `waiting_share` is well above 0, the loader is the bottleneck."""
        return dict(json.loads(self._started.stats()))

    def close(self) -> None:
        """Stops the workers, as dropping the loader does. Its position stays readable."""
        self._started.close()

    def __enter__(self) -> "Loader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Epochs:
    """What a framework sets a loader's epoch through."""

    def __init__(self, owner: Loader) -> None:
        self.owner = owner

    def set_epoch(self, epoch: int) -> None:
        # Of a loader with no length, Lightning takes a batch before it names the epoch.
        loader = self.owner._loader
        if not (self.owner._entered and loader.len() is None and loader.epoch() == epoch):
            self.owner.set_epoch(epoch)


class Epoch:
    """It begins at its first batch. Unlike a generator, it can go on after an exception."""

    def __init__(self, owner: Loader) -> None:
        self.owner = owner
        self.entered: _patchfeed.Epoch | None = None

    def __iter__(self) -> "Epoch":
        return self

    def __next__(self) -> Batch:
        owner = self.owner
        if self.entered is None:
            self.entered = owner._loader.begin()
            owner._entered = Entered(self.entered)
        loader, epoch = owner._started, self.entered
        if (delivery := loader.next(epoch)) is None:
            if owner._entered and owner._entered.epoch is epoch:
                owner._entered = None
            raise StopIteration
        batch, notes = unpack(delivery, owner._convert, owner._inputs[1])
        owner.notes += notes
        if owner._entered:
            owner._entered.is_spent = batch.number + 1 == loader.len()
        return batch.pin_memory() if owner._pins else batch


@dataclass
class Entered:
    """An epoch that has begun. It does not hold its loader, which must stop once it is dropped."""

    epoch: _patchfeed.Epoch
    is_spent: bool = False


def process_group() -> tuple[int, int] | None:
    """torch's rank and world size. A group that `spawn` started has no launcher's variables."""
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized():
        return group.get_rank(), group.get_world_size()
    return None


def listed(value: object) -> object:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else value


def of_fields(count: Callable[[dict[str, Any]], int]) -> Callable[[str], int]:
    return lambda fields: count(json.loads(fields))


def of_epoch(sampler: Any, take: Callable[[Any], object]) -> Callable[[int, int], object] | None:
    """A function from seed and epoch to a list, for one of ours or one of PyTorch's."""
    if isinstance(sampler, Iterator):
        raise OptionError("a sampler is read once for each epoch, so it cannot be an iterator")

    def sample(seed: int, epoch: int) -> object:
        # A BatchSampler keeps the sampler that knows of epochs.
        for part in (sampler, getattr(sampler, "sampler", None)):
            if part is not None and hasattr(part, "set_epoch"):
                part.set_epoch(epoch)
        return [*map(take, sampler(seed, epoch) if callable(sampler) else sampler)]

    return None if sampler is None else sample
