"""A Preprocessor gives what transformers gives for the same argument."""

import json

import numpy as np
import patchfeed
import pytest
import torch
import transformers
from PIL import Image
from support import ROOT, assert_same, draw

FAMILIES = json.loads((ROOT / "src/patch/recipe/config/families.json").read_text())
# One class of each kind. scripts/families.py shows that the others of a kind have the same code.
CLASSES = {kind: stem for stem, (kind, _, _) in FAMILIES.items() if kind != "timm"}
TOLERANCES = {"DINOv3ViT": 1e-5, "Phi4Multimodal": 1e-5, "Pix2Struct": 1e-5, "Owlv2": 5e-5}
TOLERANCES |= dict.fromkeys(
    ["DepthPro", "Kosmos2_5", "NemotronH_Omni_Reasoning_V3", "PPOCRV5ServerDet", "RfDetr"], 1e-5
)
LEFT_OUT = {"patch_offsets", "task_inputs"}
SETTINGS = {
    "LlavaNext": {"size": 336, "crop_size": 336},
    "LayoutLMv2": {"apply_ocr": False},
    "LayoutLMv3": {"apply_ocr": False},
    "Idefics3": {"size": {"longest_edge": 200}, "max_image_size": {"longest_edge": 64}},
    "SmolVLM": {"size": {"longest_edge": 200}, "max_image_size": {"longest_edge": 64}},
    "Donut": {"size": {"height": 320, "width": 240}},
    "Owlv2": {"size": {"height": 96, "width": 96}},
    "DepthPro": {"size": 96},
    "UltraVBert": {"size": {"longest_edge": 200}, "max_image_size": {"longest_edge": 64}},
    "GraniteDocling": {"size": 64},
    "PerceptionLM": {"tile_size": 64},
    "MiniCPMOcr": {"scale_resolution": 56},
    "MiniCPMV4_6": {"scale_resolution": 56},
    "DeepseekOcr2": {"size": 80, "tile_size": 64},
    "UnlimitedOcr": {"size": 80, "tile_size": 64},
    "Step3p7": {"size": 80, "patch_size": 64},
}
PAN_AND_SCAN = {
    "do_pan_and_scan": True,
    "pan_and_scan_min_crop_size": 32,
    "pan_and_scan_max_num_crops": 4,
    "pan_and_scan_min_ratio_to_activate": 1.2,
}


@pytest.fixture(autouse=True)
def one_thread():
    """On more threads, torch sums a bilinear resize of floats in another order."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def original(stem, **settings):
    return getattr(transformers, f"{stem}ImageProcessor")(**SETTINGS.get(stem, {}) | settings)


def compare(theirs, images, tolerance=0, **keys):
    ours = patchfeed.Preprocessor(theirs)(images=images, return_tensors="pt", **keys)
    expected = theirs(images, return_tensors="pt", **keys)
    # Idefics returns its one tensor bare.
    expected = {"pixel_values": expected} if torch.is_tensor(expected) else expected
    assert_same(ours, {name: expected[name] for name in expected.keys() - LEFT_OUT}, tolerance)


@pytest.mark.parametrize("stem", CLASSES.values())
def test_a_list_of_pillow_images_in_every_kind_of_processor(stem):
    theirs = original(stem)
    channels = 4 if getattr(theirs, "do_convert_rgb", None) else 3
    compare(theirs, [draw(150, 110, channels), draw(150, 110, seed=1)], TOLERANCES.get(stem, 0))


@pytest.mark.parametrize(
    ("stem", "keys"),
    [
        ("CLIP", {}),
        ("Qwen2VL", {}),
        ("Idefics2", {}),
        ("Idefics3", {"return_row_col_info": True}),
        ("Idefics3", {"return_row_col_info": True, "do_image_splitting": False}),
        ("Mllama", {}),
        ("GraniteDocling", {}),
        ("UltraVBert", {"return_row_col_info": True, "max_image_tiles": 3}),
        ("Gemma3", PAN_AND_SCAN),
        ("Aria", {}),
        ("Kimi_K25", {}),
        ("Molmo2", {}),
        ("MiniCPMV4_6", {}),
        ("DeepseekOcr2", {}),
        ("UnlimitedOcr", {}),
        ("UnlimitedOcr", {"crop_to_patches": False}),
        ("Step3p7", {}),
    ],
)
def test_samples_of_several_pictures(stem, keys):
    a, b, c = draw(300, 90), draw(60, 250, seed=1), draw(40, 12, seed=2)
    for images in (a, [a, b], [[a], [b]], [[a, b], [c]], [[c], [], [b, a, a]]):
        compare(original(stem), images, **keys)


@pytest.mark.parametrize("stem", ["DeepseekOcr2", "UnlimitedOcr", "Step3p7"])
def test_a_batch_without_tiles_has_no_tensor_for_them(stem):
    small, large = draw(60, 50), draw(200, 150)
    for images in ([small, small], [small, large], [large, small]):
        compare(original(stem), images)
    assert "pixel_values_local" not in patchfeed.Preprocessor(original(stem))(small)


def test_videos_are_lists_of_frames():
    frames = [draw(80, 60, seed=seed) for seed in range(4)]
    for stem in ("VideoMAE", "Tvp"):
        compare(original(stem), [frames[:2], frames[2:]])


def test_what_cannot_be_equalled_is_refused():
    picture = draw(80, 60)
    with pytest.raises(patchfeed.OptionError, match="one picture"):
        patchfeed.Preprocessor(original("LlavaOnevision"))([[picture, picture]])
    with pytest.raises(patchfeed.OptionError, match="one picture"):
        patchfeed.Preprocessor(original("Fuyu"))([[picture, picture]])
    with pytest.raises(patchfeed.OptionError, match="split_image"):
        patchfeed.Preprocessor(original("Aria"))(picture, split_image=True)
    with pytest.raises(patchfeed.Failure, match="tiles cannot share a batch"):
        patchfeed.Preprocessor(original("PerceptionLM"))([picture, draw(300, 20)])
    with pytest.raises(patchfeed.OptionError, match="data_format"):
        patchfeed.Preprocessor("vit")(picture, data_format="channels_last")
    with pytest.raises(patchfeed.Failure, match="image_id"):
        patchfeed.Preprocessor(original("Detr"))(picture, annotations={})
    with pytest.raises(patchfeed.Failure, match="float32"):
        patchfeed.Preprocessor("vit")(np.zeros((8, 8, 3), np.float32), do_rescale=False)


@pytest.mark.parametrize("backend", ["", "Pil"])
def test_every_form_of_picture(backend, tmp_path):
    theirs = getattr(transformers, "CLIPImageProcessor" + backend)()
    rgb, rgba = draw(90, 70), draw(90, 70, 4)
    images = [rgb.convert(mode) for mode in ("1", "L", "P", "CMYK", "YCbCr", "HSV")]
    images += [rgba, rgba.convert("LA"), rgba.convert("P"), rgb.convert("L").convert("I;16")]
    for mode, clear in (("P", 3), ("L", 128), ("RGB", rgb.getpixel((0, 0)))):
        images.append(rgb.convert(mode))
        images[-1].info["transparency"] = clear
    for pixels in (np.array(rgb), np.array(rgba)):
        images += [pixels, pixels.transpose(2, 0, 1), torch.from_numpy(pixels).permute(2, 0, 1)]
    images += [np.array(rgb)[..., :1], np.array(rgb)[::2, ::3], np.stack([np.array(rgb)] * 2)]
    for image in images:
        compare(theirs, image)
    compare(theirs, np.array(draw(50, 3)), input_data_format="channels_last")

    exif = Image.Exif()
    exif[0x0112] = 6
    rgb.save(turned := str(tmp_path / "turned.jpg"), exif=exif)
    rgba.save(clear := str(tmp_path / "clear.png"))
    compare(theirs, [turned, Image.open(turned), clear, Image.open(clear)])
    ours = patchfeed.Preprocessor(theirs)([turned, Image.open(turned), clear, Image.open(clear)])
    assert len({picture.tobytes() for picture in ours.pixel_values}) == 4


def test_alpha_is_dropped_by_a_processor_that_does_not_convert():
    picture = draw(90, 70, 4)
    for ours in (
        patchfeed.Preprocessor("vit"),
        patchfeed.Preprocessor("clip", do_convert_rgb=False),
    ):
        assert_same(ours(picture), ours(picture.convert("RGB")))
    compare(original("ViT"), picture, do_convert_rgb=True)


@pytest.mark.parametrize(
    ("stem", "keys"),
    [
        ("ViT", {"size": {"height": 64, "width": 48}, "resample": Image.Resampling.BICUBIC}),
        ("ViT", {"do_resize": False, "do_normalize": False}),
        ("CLIP", {"size": 100, "crop_size": 64, "image_mean": (0.1, 0.2, 0.3)}),
        ("Siglip2", {"max_num_patches": 64, "patch_size": 8}),
        ("Qwen2VL", {"size": {"shortest_edge": 3136, "longest_edge": 6000}, "do_pad": True}),
        ("Pixtral", {"patch_size": 32}),
    ],
)
def test_a_calls_keys_replace_the_configs(stem, keys):
    compare(original(stem), draw(150, 110), **keys)


def test_a_calls_keys_replace_what_the_config_implies():
    picture, size = draw(300, 110), {"shortest_edge": 3136, "longest_edge": 6000}
    qwen = {"image_processor_type": "Qwen2VLImageProcessor", "max_pixels": 12845056}
    assert_same(
        patchfeed.Preprocessor(qwen)(picture, size=size),
        original("Qwen2VL")(picture, size=size, return_tensors="pt"),
    )
    tiled = {
        "image_processor_type": "GotOcr2ImageProcessor",
        "processor_class": "InternVLProcessor",
    }
    assert patchfeed.Preprocessor(tiled)(picture).num_patches > 1
    assert patchfeed.Preprocessor(tiled)(picture, crop_to_patches=False).num_patches == 1


@pytest.mark.parametrize("name", ["siglip2", "qwen2-vl", "vit", "clip", "dinov2"])
def test_a_named_recipe_has_the_config_that_it_stands_for(name):
    named, configured = patchfeed.Preprocessor(name), patchfeed.Preprocessor(name, do_rescale=True)
    assert named.recipe == configured.recipe | {"name": name}


def test_the_table_knows_which_classes_blend():
    for stem in FAMILIES.keys() - {"TimmWrapper"}:
        expected = bool(getattr(original(stem), "do_convert_rgb", None))
        assert FAMILIES[stem][2].get("do_convert_rgb", False) == expected, stem


def test_setting_a_key_changes_the_tensors():
    ours, theirs = patchfeed.Preprocessor(original("ViT")), original("ViT")
    ours.size = theirs.size = {"height": 32, "width": 48}
    assert ours.size["width"] == 48
    picture = draw(90, 70)
    assert_same(ours(picture), theirs(picture, return_tensors="pt"))
    with pytest.raises(TypeError, match="sise"):
        ours.sise = 3


def test_post_processing_is_the_originals():
    ours = patchfeed.Preprocessor(original("Detr"))
    found = transformers.utils.ModelOutput(
        logits=torch.tensor([[[9.0, 0.0]]]), pred_boxes=torch.tensor([[[0.5, 0.5, 0.5, 0.5]]])
    )
    (result,) = ours.post_process_object_detection(found, target_sizes=[(100, 200)])
    assert result["boxes"].tolist() == [[50, 25, 150, 75]]
