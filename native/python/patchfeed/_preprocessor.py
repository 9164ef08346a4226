"""The stand-in for a transformers image processor."""

import copy
import dataclasses
import json
import os
import random
import sys
from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from . import _annotations, _clips, _pictures
from ._batch import Batch, TensorKind, Tensors, converter, to_numpy, unpack
from ._errors import OptionError, failure
from ._patchfeed import Recipe, Workers
from ._recipe import RecipeLike, RecipeOptions, open_recipe, to_json

# Every image processor takes these, and passes over those that its class does not read.
COMMON_KEYS = frozenset(
    {"do_convert_rgb", "do_resize", "size", "default_to_square", "resample", "do_center_crop"}
    | {"crop_size", "do_rescale", "rescale_factor", "do_normalize", "image_mean", "image_std"}
    | {"do_pad", "pad_size", "data_format", "disable_grouping", "image_seq_length"}
)
VIDEO = "#video"
# The forms of targets that come from `annotations`.
BOXES = ("boxes", "corners")
# How many sets of a call's keys are remembered with their recipe.
MAX_VARIANTS = 16


class Preprocessor:
    """Turns pictures into a model's tensors, on all cores, as its image processor would.

    `recipe` is `hf://OWNER/NAME`, a recipe's name, a model's folder or config, a config's dict, or
    a transformers image or video processor. `#video` after a model asks for the latter. `options`
    are `resampler`, `patch_size`, `max_seq_len`, `dtype`, `augment`, `random_crop`, `flip`,
    `frames`, `fast` and `limits`, or keys of the model's config.
    """

    _recipe: Recipe
    _pool_options: dict[str, Any]
    # With the process that they belong to.
    _started: tuple[int, Workers] | None = None
    # Whether `save_pretrained` must copy its code.
    _auto_class = None

    def __init__(
        self,
        recipe: RecipeLike = "jtp3",
        *,
        workers: int | None = None,
        timeout: float | None = None,
        **options: Any,
    ) -> None:
        own = {name: options.pop(name) for name in RecipeOptions.__annotations__.keys() & options}
        self._recipe = open_recipe(recipe, own)
        self._pool_options = {"workers": workers, "timeout": timeout}
        self._configure(options)

    @classmethod
    def from_pretrained(
        cls,
        name: str | os.PathLike[str],
        *,
        revision: str | None = None,
        subfolder: str = "",
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        local_files_only: bool = False,
        use_fast: bool | None = None,
        **options: Any,
    ) -> "Preprocessor":
        """Takes a model's folder, or its name on the hub, as transformers does."""
        name, video, _ = os.fspath(name).partition(VIDEO)
        if Path(name).exists():
            place = str(Path(name, subfolder).absolute())
        else:
            at = f"@{quote(revision, safe='')}" if revision else ""
            place = f"hf://{name}{at}/{subfolder}".rstrip("/")
        variables = {
            "HF_TOKEN": token if isinstance(token, str) else None,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": None if token is None else str(not token),
            "HF_HUB_CACHE": cache_dir and os.fsdecode(cache_dir),
            "HF_HUB_OFFLINE": local_files_only and "1",
        }
        if use_fast is False:
            options.setdefault("resampler", "pillow")
        given = {key: value for key, value in variables.items() if isinstance(value, str)}
        return cls(Recipe.resolve(place + video, given), **options)

    def __call__(
        self,
        images: Any = None,
        targets: Any = None,
        *,
        annotations: Any = None,
        return_segmentation_masks: bool | None = None,
        segmentation_maps: Any = None,
        instance_id_to_semantic_id: Any = None,
        videos: Any = None,
        return_tensors: TensorKind = None,
        input_data_format: Literal["channels_first", "channels_last"] | None = None,
        device: Any = None,
        seed: int | None = None,
        **keys: Any,
    ) -> Tensors:
        """The tensors of a picture, a list of them, or a list of samples that are each a list.

        A picture is a path, a URL, a file's bytes, a Pillow image, an array, or a `datasets` cell.
        The first that does not load raises its `Failure`. `keys` replace those of the model's
        config for this call.

        `annotations` are COCO's, one for each picture, and `segmentation_maps` are their masks. As
        in transformers, the second argument is whichever of those the model takes.

        A video processor takes `videos`, each a list of such pictures or an array of frames, and
        the keys `video_metadata` and `return_metadata`.
        """
        if (images is None) == (videos is None):
            raise TypeError("pass images or videos")
        options: dict[str, Any] = {"as_processor": True, "seed": seed}
        if self._recipe.samples_frames is not None:
            given = videos if images is None else images
            pictures, options["clips"], lists = self._frames(given, keys)
        elif images is None:
            raise OptionError(f"this recipe takes pictures; for videos, add {VIDEO} to its model")
        else:
            (pictures, options["sizes"]), lists = _pictures.flatten(images), {}
        if targets is not None and self.recipe.get("targets", {}).get("form") in BOXES:
            annotations = targets
        elif targets is not None:
            segmentation_maps = targets
        options["annotations"] = _annotations.given(
            len(pictures),
            annotations,
            return_segmentation_masks,
            segmentation_maps,
            instance_id_to_semantic_id,
        )
        batch = self._process(pictures, return_tensors, input_data_format, options, keys)
        if batch.errors:
            raise batch.errors[0]
        batch.tensors.update(batch.targets | lists)
        return batch.tensors.to(device) if device and return_tensors == "pt" else batch.tensors

    preprocess = __call__

    def batch(
        self,
        pictures: Any,
        *,
        return_tensors: TensorKind = None,
        input_data_format: Literal["channels_first", "channels_last"] | None = None,
        padding: Literal["budget", "longest"] | None = None,
        seed: int | None = None,
        **keys: Any,
    ) -> Batch:
        """As a loader's batch: each picture is a sample, and one that fails is among `errors`."""
        listed = list(pictures) if _pictures.is_several(pictures) else [pictures]
        options = {"padding": padding, "seed": seed}
        return self._process(listed, return_tensors, input_data_format, options, keys)

    def sample_frames(self, metadata: Mapping[str, Any], **keys: Any) -> list[int]:
        """The numbers of the frames that the model takes of a video, to decode only those.

        `metadata` has `total_num_frames`, and `fps` and `duration` if they are known.
        """
        self._current()
        return _clips.numbers(self._variant(_clips.without_unset(keys)), metadata)

    def fetch_images(self, images: Any) -> Any:
        """Decodes the files among `images` to arrays. A model's processor calls this first."""
        files: list[Any] = []

        def replace(part: Any, by: Any) -> Any:
            if isinstance(part, list | tuple):
                return [replace(inner, by) for inner in part]
            is_file = isinstance(part, _pictures.FILES) or _pictures.is_cell(part)
            return by(part) if is_file else part

        replace(images, lambda file: files.append(_pictures.convert(file, None, False)))
        if not files:
            return images
        self._current()
        tensors, *_, report, _ = self._workers().decode(self._decoding, files)
        if errors := json.loads(report)["errors"]:
            raise failure(errors[0])
        # Channels come first, which no size of picture makes ambiguous.
        arrays = (to_numpy(tensor).transpose(2, 0, 1) for _, tensor in tensors)
        return replace(images, lambda _: next(arrays))

    @property
    def recipe(self) -> dict[str, Any]:
        """Every rule, as the saved recipe that Rust, JavaScript and the command read."""
        return dict(json.loads(self._current().rules))

    @property
    def model_input_names(self) -> list[str]:
        own = [tensor["name"] for tensor in self.recipe["tensors"]]
        return list(self._original.model_input_names) if self._has_original() else own

    def to_dict(self) -> dict[str, Any]:
        """The model's config, or the saved recipe if there is none."""
        return dict(json.loads(self._current().config)[0]) or self.recipe

    def to_json_string(self) -> str:
        return json.dumps(self.to_dict(), indent=2, sort_keys=True) + "\n"

    def __getattr__(self, name: str) -> Any:
        """The config's keys, and the rest of the image processor, such as its post-processing."""
        if not name.startswith("_"):
            self._current()
            if name in self._lent:
                return self._lent[name][0]
            if self._has_original():
                return self._lend(name, getattr(self._original, name))
            if name in self._keys:
                return self._lend(name, self._keys[name])
        raise AttributeError(f"a Preprocessor of this recipe has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        """Setting a key of the config changes the tensors, as it does in transformers."""
        if name.startswith("_"):
            object.__setattr__(self, name, value)
        else:
            self._lent.pop(name, None)
            self._configure({name: value})

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """A model's processor takes, and saves, only instances of transformers' own class."""
        if "_recipe" not in vars(self):
            return type(self)
        medium = "Image" if self._recipe.samples_frames is None else "Video"
        loaded = sys.modules.get(f"transformers.{medium.lower()}_processing_utils")
        return getattr(loaded, f"Base{medium}Processor", type(self))

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"_recipe": self._current(), "_pool_options": self._pool_options}
        return object.__new__, (type(self),), state

    def __repr__(self) -> str:
        return f"<patchfeed.Preprocessor of {self.recipe['name']}>"

    def _lend(self, name: str, value: Any) -> Any:
        """A copy of an attribute. One of a key is watched, as it may be changed in place."""
        is_key = name in self._keys or name in COMMON_KEYS
        if not is_key or not (isinstance(value, dict | list) or dataclasses.is_dataclass(value)):
            return copy.copy(value)
        self._lent[name] = (copy.deepcopy(value), to_json(value))
        return self._lent[name][0]

    def _current(self) -> Recipe:
        """The recipe, with what was changed in place, as by `processor.size["height"] = 64`."""
        for name, (value, known) in list(self._lent.items()):
            if (now := to_json(value)) != known:
                self._configure({name: value})
                self._lent[name] = (value, now)
        return self._recipe

    def _frames(
        self, videos: Any, keys: dict[str, Any]
    ) -> tuple[list[Any], list[list[int]], dict[str, Any]]:
        """The chosen frames, their numbers, and any metadata to return. It takes its own `keys`."""
        self._current()
        metadata, sample = keys.pop("video_metadata", None), keys.pop("do_sample_frames", None)
        is_told = keys.pop("return_metadata", self._keys.get("return_metadata"))
        recipe = self._variant(_clips.without_unset(keys))
        sample = recipe.samples_frames if sample is None else sample
        frames, numbers, described = _clips.choose(recipe, videos, metadata, bool(sample))
        told = {"video_metadata": [*map(_clips.as_metadata, described)]} if is_told else {}
        return frames, numbers, told

    def _process(
        self,
        pictures: list[Any],
        kind: TensorKind,
        layout: str | None,
        options: dict[str, Any],
        keys: dict[str, Any],
    ) -> Batch:
        self._current()
        recipe, convert = self._variant(keys), converter(kind)
        if options["seed"] is None and recipe.is_random:
            # Python's generator is seeded anew in each fork, and in each worker of a DataLoader.
            options["seed"] = random.getrandbits(53)
        layout = layout or self._keys.get("input_data_format")
        taken = [_pictures.convert(picture, layout, not self._keys) for picture in pictures]
        return unpack(self._workers().process(recipe, taken, options), convert, recipe)[0]

    def _workers(self) -> Workers:
        """They start at first use, in each process."""
        started = self._started
        if started is None or started[0] != os.getpid():
            options, data = dict(self._pool_options), sys.modules.get("torch.utils.data")
            # A DataLoader's workers already share the cores.
            if options["workers"] is None and data and data.get_worker_info():
                options["workers"] = 1
            started = self._started = (os.getpid(), Workers(options))
        return started[1]

    def _variant(self, keys: dict[str, Any]) -> Recipe:
        if not keys:
            return self._recipe
        if not self._keys:
            raise TypeError(f"{min(keys)!r} is for a recipe from a transformers config")
        if unknown := keys.keys() - self._keys.keys() - COMMON_KEYS:
            raise TypeError(f"patchfeed takes no {min(unknown)!r} for this image processor")
        text, variants = to_json(keys), self._variants
        if (recipe := variants.get(text)) is None:
            if len(variants) >= MAX_VARIANTS:
                variants.clear()
            recipe = variants[text] = self._recipe.configured(text)
        return recipe

    def _configure(self, keys: dict[str, Any]) -> None:
        self._recipe = self._variant(keys)
        for cached in ("_keys", "_variants", "_decoding", "_original"):
            vars(self).pop(cached, None)

    def _has_original(self) -> bool:
        return bool(self._keys) and "transformers" in sys.modules and self._original is not None

    @cached_property
    def _keys(self) -> dict[str, Any]:
        return dict(json.loads(self._recipe.config)[1])

    @cached_property
    def _lent(self) -> dict[str, tuple[Any, str]]:
        """Each key's value that a caller may hold, and its JSON as the recipe has it."""
        return {}

    @cached_property
    def _variants(self) -> dict[str, Recipe]:
        return {}

    @cached_property
    def _decoding(self) -> Recipe:
        return self._recipe.decoding()

    @cached_property
    def _original(self) -> Any:
        """transformers' own processor of this config, if it has one. It never sees a picture."""
        config = self.to_dict()
        name = config.get("image_processor_type") or config["video_processor_type"]
        original = getattr(import_module("transformers"), name, None)
        return original and original.from_dict(config)
