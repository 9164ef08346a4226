"""Clips, beside transformers' video processors."""

import json
import pickle
import random
from contextlib import suppress

import numpy as np
import patchfeed
import pytest
import torch
import transformers as t
from PIL import Image
from support import ROOT, assert_same, delivered, draw, exported, output
from test_auto_processor import tokenizer
from transformers.video_utils import VideoMetadata

CLASSES = json.loads((ROOT / "src/patch/recipe/config/videos.json").read_text())
HALF = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
SETTINGS = {
    "PeVideo": {"do_resize": True, "size": 64, "do_rescale": True, "do_normalize": True, **HALF},
    "Sam2Video": {"size": 96},
    "Videomt": {"size": 96},
    "SmolVLM": {"size": {"longest_edge": 200}, "max_image_size": {"longest_edge": 64}},
}
SMALL = {"shortest_edge": 2000, "longest_edge": 30000}


def original(stem, **settings):
    return getattr(t, f"{stem}VideoProcessor")(**SETTINGS.get(stem, {}) | settings)


def video(count, width=150, height=90, seed=0):
    first = np.asarray(draw(width, height, seed=seed))
    return np.stack([np.roll(first, 7 * number, axis=1) for number in range(count)])


def compare(theirs, videos, **keys):
    ours = patchfeed.Preprocessor(theirs)(videos=videos, return_tensors="pt", **keys)
    assert_same(ours, dict(theirs(videos, return_tensors="pt", **keys)))


@pytest.mark.parametrize("stem", CLASSES)
def test_every_class_on_clips_of_an_odd_length(stem):
    theirs = original(stem, do_sample_frames=False)
    compare(theirs, [video(5), video(5, 70, 110, seed=1)])
    if "patch_size" in CLASSES[stem][2]:
        compare(theirs, [video(2), video(11, 40, 60), video(3)])


def variations(stem):
    changes = {"resample": 0, "crop_size": 60, "size": {"height": 64, "width": 96}}
    for key, value in CLASSES[stem][2].items():
        if key.startswith("do_") and key != "do_sample_frames":
            changes[key] = not value
        elif type(value) is int:
            changes.setdefault(key, value * 2)
    return [{key: value} for key, value in changes.items() if key in CLASSES[stem][2]]


@pytest.mark.parametrize("stem", {kind: stem for stem, (kind, *_) in CLASSES.items()}.values())
def test_each_key_is_honoured_or_refused(stem):
    clips, compared = [video(3, 96, 64)], 0
    for change in variations(stem):
        try:
            theirs = original(stem, do_sample_frames=False, **change)
            expected = dict(theirs(clips, return_tensors="pt"))
        except Exception:  # Python has no tensors for it either.
            continue
        with suppress(patchfeed.OptionError):
            ours = patchfeed.Preprocessor(theirs)(clips, return_tensors="pt")
            assert_same(ours, expected)
            compared += 1
    assert compared >= 4


@pytest.mark.parametrize("stem", ["Qwen2VL", "Qwen3VL"])
@pytest.mark.parametrize("cap", [{}, {"cap_pixels_per_frame": True, "max_video_tokens": 12}])
def test_a_budget_of_pixels_follows_the_number_of_frames(stem, cap):
    theirs = original(stem, size=SMALL, do_sample_frames=False, **cap)
    compare(theirs, [video(count, 200, 130) for count in (2, 3, 8, 21)])


SAMPLING = {
    "LlavaOnevision": [{"num_frames": 7}, {"fps": 1.5}],
    "PeVideo": [{"num_frames": 7}, {"fps": 2}],
    "Qwen2VL": [{"num_frames": 7}, {"num_frames": 50}, {"fps": 2}, {"fps": 9, "max_frames": 99}],
    "Qwen3VL": [{}, {"fps": None, "num_frames": 9}, {"fps": None}, {"fps": 0.3, "min_frames": 7}],
    "InternVL": [
        {"num_frames": 40},
        {"fps": 1, "initial_shift": False},
        {"num_frames": 9, "initial_shift": 2},
    ],
    "Glm4v": [{}, {"fps": 0.7, "max_duration": 20}],
    "Glm46V": [{}],
    "Glmga": [{}, {"fps": 5, "max_frames": 100}],
    "SmolVLM": [{"num_frames": 16, "fps": 1}, {"num_frames": 64, "fps": 2.5}],
}


@pytest.mark.parametrize(
    ("stem", "keys"), [(stem, keys) for stem, sets in SAMPLING.items() for keys in sets]
)
def test_the_frames_that_each_rule_chooses(stem, keys):
    theirs, chance, compared = original(stem, **keys), random.Random(1), 0
    ours, passed = patchfeed.Preprocessor(theirs), theirs._merge_and_standardize_kwargs()
    for _ in range(300):
        total = int(chance.lognormvariate(5, 2.2)) % 200_000 + 1
        fps = chance.choice([1, 4, 12.5, 24, 25, 30000 / 1001, 60])
        duration = total / fps if stem == "SmolVLM" else chance.choice([None, total / fps])
        about = {"total_num_frames": total, "fps": fps, "duration": duration}
        try:
            expected = [*map(int, theirs.sample_frames(VideoMetadata(**about), **passed))]
        except (ValueError, ZeroDivisionError, IndexError):
            expected = []
        if not expected:
            with pytest.raises(patchfeed.OptionError, match=f"{total} frames"):
                ours.sample_frames(about)
        elif max(expected) < total:
            assert ours.sample_frames(about) == expected, about
            compared += 1
    assert compared > 150


def test_a_call_samples_and_tells_which_frames_it_took():
    theirs, clips = original("Qwen3VL", size=SMALL), [video(60, 64, 40), video(9, 50, 70)]
    compare(theirs, clips)
    compare(theirs, clips, fps=None, num_frames=6)
    about = [{"total_num_frames": 60, "fps": 10}, {"total_num_frames": 9, "fps": 3}]
    keys = {"video_metadata": about, "return_metadata": True}
    ours, expected = patchfeed.Preprocessor(theirs)(clips, **keys), theirs(clips, **keys)
    times = [[it.timestamps for it in each["video_metadata"]] for each in (ours, expected)]
    assert times[0] == times[1]
    compare(theirs, clips, video_metadata=about)


def test_frames_are_files_pillow_images_arrays_or_tensors(tmp_path):
    theirs, frames = original("Qwen2VL", size=SMALL), video(3)
    ours = pickle.loads(pickle.dumps(patchfeed.Preprocessor(theirs)))
    images, paths = [*map(Image.fromarray, frames)], [tmp_path / f"{n}.png" for n in range(3)]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    planar = torch.from_numpy(frames).permute(0, 3, 1, 2).contiguous()
    for given in (frames, frames[None], planar, [planar], images, [images], paths, [[paths]]):
        assert_same(ours(given), dict(theirs([frames], return_tensors="pt")))


@pytest.mark.parametrize("options", [{"random_crop": 0.2, "flip": 0.5}, {"augment": "deit"}])
def test_frames_share_a_draw_and_clips_do_not(options):
    still = np.stack([video(1)[0]] * 3)
    ours = patchfeed.Preprocessor(original("VideoMAE"), **options)
    clips = ours([still] * 4, seed=3).pixel_values
    assert all(np.array_equal(clip[0], frame) for clip in clips for frame in clip)
    assert len({clip.tobytes() for clip in clips}) == 4


def test_what_is_no_clip_is_refused():
    ours, frames = patchfeed.Preprocessor(original("VideoMAE")), list(video(3))
    with pytest.raises(patchfeed.Failure, match=r"videos\[1\]\[3\].*40 x 30.*150 x 90"):
        ours([[*frames, frames[0]], [*frames, draw(40, 30)]])
    with pytest.raises(patchfeed.Failure, match="clips of 3 and 2 frames"):
        ours([frames, frames[:2]])
    with pytest.raises(patchfeed.Failure, match=r"videos\[0\]\[1\]"):
        ours([frames[0], b"not a picture"])
    for videos, keys, words in [
        ([], {}, "needs a frame"),
        ("holiday.mp4", {}, "video file"),
        (frames, {"do_sample_frames": True, "num_frames": 8}, "3 frames: that is fewer"),
        (frames, {"do_sample_frames": True, "fps": 1}, "fps is not known"),
        (frames, {"video_metadata": [{}, {}]}, "2 entries"),
        (frames, {"do_sample_frames": True, "video_metadata": {"total_num_frames": 9}}, "chosen"),
    ]:
        with pytest.raises(patchfeed.OptionError, match=words):
            ours(videos, **keys)
    with pytest.raises(patchfeed.OptionError, match="#video"):
        patchfeed.Preprocessor("vit")(videos=[frames])
    with pytest.raises(patchfeed.OptionError, match="VideoLlama3VideoProcessor"):
        patchfeed.Preprocessor(t.VideoLlama3VideoProcessor())


@pytest.mark.parametrize(("model", "stem"), [("Qwen2_5_VL", "Qwen2VL"), ("Qwen3VL", "Qwen3VL")])
def test_inside_a_models_processor(model, stem, tmp_path):
    parts = t.Qwen2VLImageProcessor(), tokenizer(), original(stem, size=SMALL)
    getattr(t, f"{model}Processor")(*parts).save_pretrained(tmp_path)
    processor = t.AutoProcessor.from_pretrained(tmp_path)
    about = [{"total_num_frames": 12, "fps": 4}]
    call = {"videos": [video(12)], "text": ["a <video> b"], "video_metadata": about}
    expected = dict(processor(**call, return_tensors="pt"))
    for ours in (
        patchfeed.Preprocessor(processor.video_processor),
        patchfeed.Preprocessor.from_pretrained(f"{tmp_path}#video"),
    ):
        processor.video_processor = ours
        assert_same(processor(**call, return_tensors="pt"), expected)
    processor.save_pretrained(tmp_path / "again")
    again = t.AutoProcessor.from_pretrained(tmp_path / "again")
    assert_same(again(**call, return_tensors="pt"), expected)


@pytest.mark.parametrize("stem", ["VideoMAE", "Qwen2VL"])
def test_a_rows_list_of_frames_is_a_clip(stem, tmp_path):
    clips, rows = [video(count, seed=count) for count in (9, 2, 6)], []
    for label, clip in enumerate(clips):
        names = [f"{label}-{number}.png" for number in range(len(clip))]
        for name, frame in zip(names, clip, strict=True):
            Image.fromarray(frame).save(tmp_path / name)
        rows.append(json.dumps({"images": names, "label": label}))
    (file := tmp_path / "clips.jsonl").write_text("\n".join(rows))
    (theirs := original(stem)).save_pretrained(model := tmp_path / "model")

    with patchfeed.Loader(file, f"{model}#video", frames=4, return_tensors="pt") as loader:
        (batch,) = loader
        loaded = delivered(loader)
    expected = theirs(clips[::2], do_sample_frames=True, num_frames=4, return_tensors="pt")
    assert_same(batch.tensors, dict(expected))
    assert batch.targets["labels"].tolist() == [0, 2]
    assert [it["frame"]["number"] for it in batch.infos[0]["pictures"]] == [0, 2, 4, 6]
    assert "2 frames: that is fewer" in str(batch.errors[0])
    assert exported(file, "--recipe", f"{model}#video", "--frames", 4) == loaded


def test_the_example_decodes_only_the_chosen_frames(tmp_path):
    original("Qwen3VL").save_pretrained(tmp_path)
    printed = output(ROOT / "examples/python/clip.py", tmp_path, ROOT / "tests/levels.webm")
    assert "[0, 6, 12, 17, 23, 29] {'pixel_values_videos': (300, 1536)" in printed


def test_smolvlm_reads_its_image_processors_config_as_published(tmp_path):
    sampling = {"fps": 1, "max_frames": 4, "video_size": {"longest_edge": 64}}
    t.SmolVLMImageProcessor(**SETTINGS["SmolVLM"], video_sampling=sampling).save_pretrained(
        tmp_path
    )
    theirs = t.AutoVideoProcessor.from_pretrained(tmp_path)
    about = [{"total_num_frames": 20, "fps": 2, "duration": 10}]
    for recipe in (f"{tmp_path}#video", theirs):
        for keys in ({}, {"num_frames": 3}):
            call = {
                "do_sample_frames": True,
                "video_metadata": about,
                "return_tensors": "pt",
                **keys,
            }
            ours = patchfeed.Preprocessor(recipe)([video(20)], **call)
            assert_same(ours, dict(theirs([video(20)], **call)))
