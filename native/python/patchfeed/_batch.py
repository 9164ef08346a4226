"""What a loader delivers, and its tensors as NumPy's or torch's."""

import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ._device import normalized
from ._errors import Failure, OptionError, failure
from ._patchfeed import Recipe, Records, Tensor

TensorKind: TypeAlias = Literal["np", "pt"] | None
Named: TypeAlias = list[tuple[str, Tensor]]
Delivery: TypeAlias = tuple[Named, Named, Tensor, list[dict[str, bytes]], str, Records]
Convert: TypeAlias = Callable[[Tensor], Any]

log = logging.getLogger("patchfeed")


class Tensors(dict[str, Any]):
    """A model's inputs by name, which are also attributes, as in transformers' `BatchFeature`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    @property
    def data(self) -> "Tensors":
        return self

    def to(self, *args: Any, **kwargs: Any) -> "Tensors":
        """Moves torch's tensors to a device, in place. A dtype changes only those of floats."""
        torch = import_module("torch")
        device = torch.empty(0).to(*args, **kwargs).device
        types = [*args, *kwargs.values()]
        moves = any(isinstance(it, str | torch.device) or type(it) is int for it in types)

        def moved(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                raise OptionError('to() is for the tensors of return_tensors="pt"')
            if torch.is_tensor(value) and value.is_floating_point():
                return value.to(*args, **kwargs)
            if torch.is_tensor(value) and moves:
                return value.to(device, non_blocking=kwargs.get("non_blocking", False))
            return value

        return self._change(moved)

    def _change(self, change: Callable[[Any], Any]) -> "Tensors":
        """Replaces each tensor, also those in lists."""

        def changed(value: Any) -> Any:
            if isinstance(value, list):
                return [*map(changed, value)]
            return value._change(change) if isinstance(value, Tensors) else change(value)

        self.update({name: changed(value) for name, value in self.items()})
        return self


class Span(NamedTuple):
    """Where one sample's tokens lie in the rows of a packed batch."""

    row: int
    offset: int
    length: int


@dataclass
class Batch:
    """The samples that loaded, and those that did not."""

    tensors: Tensors
    targets: Tensors
    """What the model should answer. For classes, `labels` as int64 or as rows of float32 weights.
    For boxes and masks, what the model's own processor returns beside the pixels.
    """
    keys: list[str]
    fields: list[dict[str, Any]]
    """For each key, what travels with its picture: label, caption, boxes."""
    picture_counts: list[int]
    """For each key, how many pictures it has. In the tensors they stand one after the other."""
    token_counts: list[int]
    """For each key, how many places its pictures take in a language model's text."""
    spans: list[Span]
    """With `pack_tokens`, for each key, where it lies in the batch's rows."""
    parts: list[dict[str, bytes]]
    """For each key, the bytes that the option `parts` names."""
    indices: list[int]
    """Each key's place in the dataset."""
    repeats: Any
    """For each key, a flag: it only fills a place, and must be left out of a score."""
    errors: list[Failure]
    failed: list[int]
    """Each error's place in the dataset."""
    epoch: int
    number: int
    """The batch's place in this rank's epoch, from 0."""
    _records: Records = field(repr=False, compare=False)
    _recipe: Recipe = field(repr=False, compare=False)

    @cached_property
    def infos(self) -> list[dict[str, Any]]:
        """For each key, what was done to its picture: its size, crop, flip and padding. A list of
        pictures has the same for each of them, under `"pictures"`.
        """
        return list(json.loads(self._records.infos()))

    @cached_property
    def steps(self) -> list[list[list[dict[str, Any]]]]:
        """For each key and each of its views, every step from the upright picture to its bytes."""
        return list(json.loads(self._records.steps(self._recipe)))

    @cached_property
    def mixes(self) -> list[dict[str, Any]]:
        """For each key, what it was then mixed with under `mixup` or `cutmix`."""
        return list(json.loads(self._records.mixes()))

    def normalize(self, dtype: Any = None) -> "Batch":
        """Turns the bytes of `dtype="u8"` into the model's floats, in place and on their device."""
        self.tensors.update(normalized(self._recipe, self.tensors, dtype))
        return self

    def pin_memory(self) -> "Batch":
        """Copies torch's tensors to pinned memory, from which `to` need not wait for them."""
        for tensors in (self.tensors, self.targets):
            tensors._change(lambda it: it.pin_memory() if hasattr(it, "pin_memory") else it)
        self.repeats = self.repeats.pin_memory()
        return self

    def to(self, *args: Any, **kwargs: Any) -> "Batch":
        """Moves `tensors`, `targets` and `repeats`, in place, as `Tensors.to` does."""
        self.tensors.to(*args, **kwargs)
        self.targets.to(*args, **kwargs)
        self.repeats = Tensors(repeats=self.repeats).to(*args, **kwargs).repeats
        return self


def to_numpy(tensor: Tensor) -> Any:
    if tensor.dtype != "bfloat16":
        return np.asarray(tensor).view(tensor.dtype)
    try:
        return np.asarray(tensor).view(import_module("ml_dtypes").bfloat16)
    except ImportError:
        advice = 'NumPy has no bfloat16: pass return_tensors="pt", or install ml_dtypes'
        raise OptionError(advice) from None


def converter(kind: TensorKind) -> Convert:
    """The function that views a tensor's memory as this kind of array."""
    if kind in (None, "np"):
        return to_numpy
    if kind != "pt":
        raise OptionError(f'return_tensors is "np" or "pt", not {kind!r}')
    torch = import_module("torch")

    def to_torch(tensor: Tensor) -> Any:
        if tensor.dtype == "bfloat16":
            return torch.from_numpy(np.asarray(tensor).view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(to_numpy(tensor))

    return to_torch


def nested(named: Named, convert: Convert) -> Tensors:
    """Puts `labels.0.boxes` at `["labels"][0]["boxes"]`. A list's places come in order."""
    targets = Tensors()
    for name, tensor in named:
        match name.split("."):
            case [key, place, inner]:
                entries = targets.setdefault(key, [])
                if int(place) == len(entries):
                    entries.append(Tensors())
                entries[-1][inner] = convert(tensor)
            case [key, _]:
                targets.setdefault(key, []).append(convert(tensor))
            case _:
                targets[name] = convert(tensor)
    return targets


def unpack(delivery: Delivery, convert: Convert, recipe: Recipe) -> tuple[Batch, list[str]]:
    """A batch from the compiled part, and the notes that came with it."""
    tensors = Tensors({name: convert(it) for name, it in delivery[0]})
    targets = nested(delivery[1], convert)
    repeats, parts, text, records = delivery[2:]
    report = json.loads(text) | {"repeats": convert(repeats), "parts": parts}
    report["spans"] = [Span(**span) for span in report["spans"]]
    tensors.update(report.pop("lists"))
    notes, errors = report.pop("notes"), [failure(it) for it in report.pop("errors")]
    return Batch(tensors, targets, errors=errors, _records=records, _recipe=recipe, **report), notes


def tell(notes: Iterable[str], told: list[str]) -> None:
    """Logs each note that is not among `told`, and adds it."""
    for note in notes:
        if note not in told:
            told.append(note)
            log.warning("patchfeed: %s", note)
