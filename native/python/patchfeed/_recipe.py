"""What may stand for a recipe, and the options that change one."""

import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict, cast

from ._errors import OptionError
from ._patchfeed import Recipe

if TYPE_CHECKING:
    from ._preprocessor import Preprocessor

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]


class ImageProcessor(Protocol):
    """One of transformers', or a `Preprocessor`."""

    def to_json_string(self) -> str: ...


RecipeLike: TypeAlias = Path | Mapping[str, Any] | ImageProcessor | Recipe


class RecipeOptions(TypedDict, total=False):
    """The command's options of the same names."""

    resampler: Literal["pillow", "pillow12", "torchvision"] | None
    patch_size: int | None
    max_seq_len: int | None
    dtype: Literal["f32", "f16", "bf16", "u8"] | None
    random_crop: float | Sequence[float] | Mapping[str, Sequence[float]] | None
    flip: float | None
    augment: str | Sequence[Any] | Mapping[str, Any] | None
    mixup: float | None
    cutmix: float | None
    seq_lens: Sequence[int] | None
    frames: int | Literal["all"] | None
    fast: bool
    limits: Mapping[str, int] | None


def to_json(value: object) -> str:
    """Takes NumPy's and torch's numbers and transformers' sizes too."""

    def plain(other: Any) -> object:
        if dataclasses.is_dataclass(other):
            return {key: side for key, side in vars(other).items() if side is not None}
        if isinstance(other, Mapping):
            return dict(other)
        if hasattr(other, "tolist"):
            return other.tolist()
        raise OptionError(f"{other!r} is not a number, text, a list or a dict")

    return json.dumps(value, default=plain)


def open_recipe(recipe: RecipeLike, options: Mapping[str, Any]) -> Recipe:
    changes = dict(options)
    fast, limits = changes.pop("fast", None), changes.pop("limits", None)
    others = {"fast": fast, "limits": None if limits is None else to_json(limits)}
    return find(recipe).changed(to_json(changes), others)


def find(recipe: RecipeLike) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if isinstance(recipe, str | bytes | os.PathLike):
        return Recipe.resolve(os.fsdecode(recipe), {})
    if isinstance(recipe, Mapping):
        return Recipe.parse(to_json(recipe))
    if isinstance(getattr(recipe, "_recipe", None), Recipe):
        return cast("Preprocessor", recipe)._current()
    if hasattr(recipe, "sample_frames") and hasattr(recipe, "to_dict"):
        # One that was read from an image processor's config keeps that one's class name too.
        return Recipe.parse(to_json(recipe.to_dict() | {"image_processor_type": None}))
    if not hasattr(recipe, "to_json_string") or hasattr(recipe, "image_processor"):
        raise TypeError(
            "a recipe is a name, a path, hf://OWNER/NAME, a config's dict or an image processor, "
            f"not a {type(recipe).__name__}"
        )
    changes = {"resampler": "pillow"} if getattr(recipe, "backend", None) == "pil" else {}
    return Recipe.parse(recipe.to_json_string()).changed(to_json(changes), {})
