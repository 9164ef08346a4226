"""Videos, as transformers' video processors take them, to the frames that a recipe chooses."""

import mimetypes
import os
import sys
from collections.abc import Mapping
from typing import Any

from ._errors import OptionError
from ._patchfeed import Recipe
from ._pictures import is_several
from ._recipe import to_json


def split(videos: Any) -> list[list[Any]]:
    """The frames of each video. A flat list is one video's, and lists may nest to any depth."""
    parts = list(videos) if is_several(videos) else [videos]
    if any(map(is_several, parts)):
        return [frames for part in parts for frames in split(part)]
    for name in (os.fsdecode(it) for it in parts[:1] if isinstance(it, str | os.PathLike)):
        if (mimetypes.guess_type(name)[0] or "").startswith("video/"):
            raise OptionError(f"{name} is a video file: decode it, as with torchcodec, to frames")
    return [parts]


def numbers(recipe: Recipe, metadata: Mapping[str, Any]) -> list[int]:
    """The frames that the model's rule chooses of a video."""
    # transformers takes a duration of 0 for none.
    timing = {"fps": metadata.get("fps"), "duration": metadata.get("duration") or None}
    return recipe.choose_frames(to_json({"frames": metadata["total_num_frames"], **timing}))


def choose(
    recipe: Recipe, videos: Any, metadata: Any, sample: bool
) -> tuple[list[Any], list[list[int]], list[dict[str, Any]]]:
    """The chosen frames in one list, their numbers in each video, and each video's metadata."""
    clips = split(videos)
    known = [{}] * len(clips) if metadata is None else each_metadata(metadata)
    if len(known) != len(clips):
        raise OptionError(f"video_metadata has {len(known)} entries, for {len(clips)} videos")
    taken, chosen, described = [], [], []
    for frames, given in zip(clips, known, strict=True):
        about = {"total_num_frames": len(frames), **given}
        own = numbers(recipe, about) if sample else list(range(len(frames)))
        if not own or max(own) >= len(frames):
            total = about["total_num_frames"]
            raise OptionError(
                f"a video has {len(frames)} frames of its {total}; if they are chosen already, "
                "pass do_sample_frames=False"
                if frames
                else "a clip needs a frame"
            )
        taken += [frames[number] for number in own]
        chosen.append(own)
        described.append(about | {"frames_indices": own} if sample or not given else about)
    return taken, chosen, described


def without_unset(keys: dict[str, Any]) -> dict[str, Any]:
    """Drops from a call's keys `fps=None` and `num_frames=None`, which mean the config's own."""
    for name in ("fps", "num_frames"):
        if keys.get(name, 0) is None:
            del keys[name]
    return keys


def each_metadata(metadata: Any) -> list[Mapping[str, Any]]:
    if isinstance(metadata, Mapping):
        return [metadata]
    return [one for part in metadata for one in each_metadata(part)]


def as_metadata(about: dict[str, Any]) -> Any:
    """transformers' own class, if that is loaded. A model's processor asks it for timestamps."""
    loaded = sys.modules.get("transformers.video_utils")
    return loaded.VideoMetadata(**about) if loaded else about
