#!/usr/bin/env python3
"""Derive the table of image processors from the installed transformers, or check it.

Without options this writes families.json and videos.json in src/patch/recipe/config, and the lists
of classes in docs/recipes.md and docs/clips.md.
With --check it runs a patchfeed command against every class, and against every config of timm.
"""

import argparse
import ast
import copy
import inspect
import json
import re
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from timm.data import create_transform, resolve_data_config
from timm.data.naflex_dataset import NaFlexCollator
from timm.models._hub import _parse_model_cfg
from transformers.image_utils import load_image
from transformers.models.auto.image_processing_auto import IMAGE_PROCESSOR_MAPPING_NAMES
from transformers.models.auto.video_processing_auto import VIDEO_PROCESSOR_MAPPING_NAMES
from transformers.processing_utils import ImagesKwargs, VideosKwargs

Json = dict[str, Any]
Reference = Callable[[list[Image.Image]], Json]

ROOT = Path(__file__).parent.parent
TABLE = ROOT / "src/patch/recipe/config/families.json"
SUFFIX = "ImageProcessor"
VIDEO_SUFFIX = "VideoProcessor"

# Each kind is a function in src/patch/recipe/config, written from the Python of these classes.
# Any class with the same code as one of them is of its kind, whatever its name and defaults.
# fmt: off
KINDS: dict[str, str] = {
    "plain": "ViT CLIP Beit EfficientNet Flava LayoutLMv3 MobileNetV2 MobileViT OwlViT SegGpt "
    "Segformer SuperPoint", "idefics": "Idefics", "layoutlmv2": "LayoutLMv2",
    "videomae": "VideoMAE", "vivit": "Vivit", "video_llava": "VideoLlava", "ovis2": "Ovis2",
    "sam2": "Sam2", "sapiens2": "Sapiens2", "perceiver": "Perceiver", "convnext": "ConvNext",
    "poolformer": "PoolFormer", "levit": "Levit", "lcnet": "PPLCNet", "textnet": "TextNet",
    "glpn": "GLPN", "dpt": "DPT PromptDepthAnything", "llava": "Llava", "janus": "Janus DeepseekVL",
    "sam": "Sam", "tvp": "Tvp", "aria": "Aria", "fuyu": "Fuyu", "apertus": "Apertus1p5",
    "emu3": "Emu3", "pixtral": "Pixtral", "eomt": "Eomt", "detr": "Detr RTDetr",
    "oneformer": "OneFormer", "idefics2": "Idefics2", "yolos": "Yolos", "vilt": "Vilt BridgeTower",
    "maskformer": "MaskFormer Mask2Former", "donut": "Donut", "nougat": "Nougat",
    "doc_layout": "PPDocLayoutV2", "doc_layout4": "PPDocLayoutV4", "slanext": "SLANeXt",
    "dinov3": "DINOv3ViT", "depth_pro": "DepthPro", "rf_detr": "RfDetr",
    "ppocr_det": "PPOCRV5ServerDet", "owlv2": "Owlv2", "pix2struct": "Pix2Struct",
    "kosmos2_5": "Kosmos2_5", "siglip2": "Siglip2", "gemma4": "Gemma4",
    "gemma4_unified": "Gemma4Unified",
    "qwen2_vl": "Qwen2VL Ernie4_5_VLMoe Ernie4_5_VL_Moe MiniMaxM3VL", "video_llama3": "VideoLlama3",
    "glm4v": "Glm4v Glmga", "cosmos3": "Cosmos3Edge", "hunyuan": "HunYuanVL",
    "paddle": "PaddleOCRVL", "ovis2_5": "Ovis2_5", "glm_image": "GlmImage", "muse": "MuseGlimmer",
    "nemotron": "NemotronH_Omni_Reasoning_V3", "kimi": "Kimi_K25", "glm5": "Glm5Next",
    "neomme": "NeoMME", "gemma3": "Gemma3", "mllama": "Mllama", "llava_next": "LlavaNext",
    "llava_onevision": "LlavaOnevision", "got_ocr2": "GotOcr2", "cohere2": "Cohere2Vision",
    "granite": "GraniteDocling", "perception_lm": "PerceptionLM", "idefics3": "Idefics3 SmolVLM",
    "ultravbert": "UltraVBert", "llama4": "Llama4", "phi4": "Phi4Multimodal", "lfm2": "Lfm2Vl",
    "molmo2": "Molmo2", "minicpm": "MiniCPMV4_6 MiniCPMOcr", "deepseek_ocr2": "DeepseekOcr2",
    "unlimited_ocr": "UnlimitedOcr", "step3": "Step3p7", "deepseek_hybrid": "DeepseekVLHybrid",
    "timm": "TimmWrapper",
}
# The same for video processors, whose kinds are in clips.rs. Only those named here are taken.
VIDEO_KINDS: dict[str, str] = {
    "plain": "LlavaNextVideo LlavaOnevision PerceptionLM VideoLlava Videomt",
    "bare": "InstructBlipVideo Timesformer VideoMAE", "vivit": "Vivit", "vjepa2": "VJEPA2",
    "sam2": "Sam2Video", "internvl": "InternVL", "pe": "PeVideo", "smolvlm": "SmolVLM",
    "qwen2_vl": "Qwen2VL", "qwen3_vl": "CohereCompass Qwen3VL", "cosmos3": "Cosmos3Edge",
    "glm4v": "Glm4v", "glm46v": "Glm46V", "glmga": "Glmga", "ovis2_5": "Ovis2_5",
    "minimax": "MiniMaxM3VL", "kimi": "Kimi_K25", "gemma4": "Gemma4",
    "gemma4_unified": "Gemma4Unified",
}
# fmt: on
# Where a class's own defaults are refused: these are not whole tiles, and no checkpoint keeps them.
PUBLISHED = {"LlavaNext": {"size": 336, "crop_size": 336}}
# Settings that one changed key does not reach, or whose values are not numbers or switches.
# fmt: off
MODES: dict[str, list[Json]] = {
    "gemma3": [{"do_pan_and_scan": True, "pan_and_scan_min_crop_size": least,
                "pan_and_scan_max_num_crops": 4, "pan_and_scan_min_ratio_to_activate": 1.2}
               for least in (64, 256)],
    "granite": [{"max_patches": 4, "dense_max_patches": 12, **bounds}
                for bounds in ({"dense_max_scale": 1.1}, {"dense_min_aspect": 1.0},
                               {"dense_min_aspect": 0.1, "dense_max_aspect": 1.0})],
    "minicpm": [{"downsample_mode": mode} for mode in ("4x", "16x")],
    "molmo2": [{"overlap_margins": [0, 3]}, {"pooling_size": [3, 2]}, {"resample": 3}],
    "neomme": [{"max_side": 500}, {"size": {"min_pixels": 300_000, "max_pixels": 400_000}}],
    "nemotron": [{"norm_mean": [0.1, 0.2, 0.3], "norm_std": [0.5, 0.4, 0.3]}],
    "perception_lm": [{"vision_input_type": "vanilla"}, {"max_num_tiles": 3}],
    "ppocr_det": [{"limit_type": "min"}, {"limit_type": "resize_long"}],
    "unlimited_ocr": [{"crop_to_patches": False, "size": 640}, {"background_color": [1, 2, 3]}],
    "deepseek_hybrid": [{"high_res_size": 512, "high_res_image_mean": [0.1, 0.2, 0.3]}],
}
# fmt: on
# These resize floats, whose last bits depend on torch's build.
TOLERANCES = {"dinov3": 1e-5, "phi4": 1e-5, "pix2struct": 1e-5, "owlv2": 5e-5}
TOLERANCES |= dict.fromkeys(["depth_pro", "rf_detr", "ppocr_det", "kosmos2_5", "nemotron"], 1e-5)
# What every class takes, and that changes nothing for a picture from `load_image`.
PLUMBING = {"data_format", "device", "disable_grouping", "do_convert_rgb", "input_data_format"}
PLUMBING |= {"return_tensors", "image_seq_length", "video_metadata", "return_metadata"}
# Where a class does its work, and so where its code is followed from.
ENTRIES = ["__init__", "preprocess", "_standardize_kwargs", "_prepare_images_structure"]
ENTRIES += ["_preprocess_image_like_inputs", "_preprocess", "resize", "center_crop", "pad"]
ENTRIES += ["rescale", "normalize", "rescale_and_normalize", "process_image", "convert_to_rgb"]
FOR_LABELS = re.compile("annotation|segmentation_map")


def of(stem: str, **settings: Any) -> Json:
    """The config of a class, with its usual settings under these."""
    return {"image_processor_type": stem + SUFFIX, **PUBLISHED.get(stem, {}), **settings}


@cache
def classes(suffix: str = SUFFIX) -> dict[str, Any]:
    stems = [name.removesuffix(suffix) for name in dir(transformers) if name.endswith(suffix)]
    found = {stem: getattr(transformers, stem + suffix) for stem in sorted(stems)}
    # A name may end so by chance, as that of the processor of the model Sam2Video does.
    own = re.compile(r"\.models\.(?!auto)\w+\.(image|video)_processing")
    return {stem: cls for stem, cls in found.items() if own.search(cls.__module__)}


def definitions(cls: Any) -> dict[str, ast.FunctionDef]:
    """The functions of a class's module and its own methods, by name."""
    body = ast.parse(inspect.getsource(sys.modules[cls.__module__])).body
    owners = [base.__name__ for base in cls.__mro__]
    methods = [m for c in body if isinstance(c, ast.ClassDef) and c.name in owners for m in c.body]
    return {node.name: node for node in body + methods if isinstance(node, ast.FunctionDef)}


def statements(function: ast.FunctionDef) -> str:
    """A function's code, without its docstring or the words of its errors."""
    text = "\n".join(map(ast.unparse, function.body[bool(ast.get_docstring(function)) :]))
    return re.sub(r"\braise .*", "raise", text)


def code(cls: Any) -> frozenset[tuple[str, str]]:
    """All of its own code that a class runs on a picture."""
    known, reached = definitions(cls), {}
    waiting = [name for name in ENTRIES if name in known]
    while waiting:
        if (name := waiting.pop()) not in reached and not FOR_LABELS.search(name):
            reached[name] = statements(known[name])
            waiting += [word for word in re.findall(r"\w+", reached[name]) if word in known]
    passes_on = re.compile(r"(return )?super\(\)\.(__init__|preprocess)\((images, )?\*\*kwargs\)")
    return frozenset(item for item in reached.items() if not passes_on.fullmatch(item[1]))


@cache
def kinds() -> dict[str, str]:
    """The kind of each class that has one."""
    read = {stem: kind for kind, stems in KINDS.items() for stem in stems.split()}
    by_code = {code(classes()[stem]): kind for stem, kind in read.items()}
    found = {stem: read.get(stem) or by_code.get(code(cls)) for stem, cls in classes().items()}
    return {stem: kind for stem, kind in found.items() if kind}


def defaults(cls: Any) -> Json:
    """The default of each key that a class reads."""
    own = definitions(cls)
    work = own.get("_preprocess") or (None if hasattr(cls, "backend") else own["preprocess"])
    text = statements(work) if work else "super()._preprocess"
    shared = set(ImagesKwargs.__annotations__) - PLUMBING
    keys = shared if "super()._preprocess" in text else shared & set(re.findall(r"\w+", text))
    keys |= set(cls.valid_kwargs.__annotations__) - set(ImagesKwargs.__annotations__)
    if "__init__" in own:
        keys |= set(re.findall(r"kwargs\.pop\('(\w+)'", statements(own["__init__"])))
        keys |= {argument.arg for argument in own["__init__"].args.args[1:]} - PLUMBING
    instance = cls()
    saved = json.loads(instance.to_json_string())
    # It changes nothing for a file, but decides the alpha of a picture that Python has opened.
    keys |= {"do_convert_rgb"} if saved.get("do_convert_rgb") else set()
    values = {key: saved.get(key) for key in sorted(keys)}
    if "size" in keys:
        is_legacy = "default_to_square=False" in text and not hasattr(cls, "backend")
        values["default_to_square"] = cls.default_to_square and not is_legacy
    # Idefics copies its size to the key that overrides it.
    return values | {key: None for key in values if key == "image_size"}


def model_types(stem: str) -> str:
    names = {stem + SUFFIX, stem + SUFFIX + "Pil"}
    mapping = IMAGE_PROCESSOR_MAPPING_NAMES.items()
    return " ".join(model for model, backends in mapping if names & set(backends.values()))


def video_row(kind: str, stem: str) -> list[Any]:
    cls = classes(VIDEO_SUFFIX)[stem]
    work = definitions(cls).get("_preprocess")
    text = statements(work) if work else "super()._preprocess"
    shared = set(VideosKwargs.__annotations__) - PLUMBING
    keys = shared - {"do_pad"} if "super()._" in text else shared & set(re.findall(r"\w+", text))
    keys |= set(cls.valid_kwargs.__annotations__) - set(VideosKwargs.__annotations__)
    # Its rule for choosing frames reads these, whether or not a call may pass them.
    keys |= {"do_sample_frames", "num_frames", "fps", "do_convert_rgb"}
    keys |= {"min_frames", "max_frames"} & vars(cls).keys()
    keys |= {"video_sampling"} if kind == "smolvlm" else set()
    saved = json.loads(cls().to_json_string())
    values = {key: saved.get(key, getattr(cls, key, None)) for key in sorted(keys)}
    mapping = VIDEO_PROCESSOR_MAPPING_NAMES.items()
    models = " ".join(model for model, names in mapping if f"'{cls.__name__}'" in repr(names))
    return [kind, models, values | {"default_to_square": cls.default_to_square}]


def write_table(file: Path, rows: dict[str, list[Any]]) -> None:
    lines = [f'"{stem}":{json.dumps(row, separators=(",", ":"))}' for stem, row in rows.items()]
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_page(page: str, taken: Collection[str], known: Collection[str]) -> None:
    counts = f"{len(taken)} of the {len(known)} classes in transformers {transformers.__version__}"
    refused = ", ".join(stem for stem in known if stem not in taken)
    paragraphs = [f"{counts} are read: {', '.join(sorted(taken))}.", f"Refused by name: {refused}."]
    lines = "\n\n".join(textwrap.fill(text, 130) for text in paragraphs).splitlines()
    write_between(ROOT / "docs" / page, "scripts/families.py", lines)


def write_all() -> None:
    images = {
        stem: [kind, model_types(stem), {} if kind == "timm" else defaults(classes()[stem])]
        for stem, kind in kinds().items()
    }
    videos = {
        it: video_row(kind, it) for kind, stems in VIDEO_KINDS.items() for it in stems.split()
    }
    write_table(TABLE, images)
    write_table(TABLE.with_name("videos.json"), videos)
    write_page("recipes.md", images, classes())
    write_page("clips.md", videos, classes(VIDEO_SUFFIX))


def write_between(page: Path, script: str, lines: list[str]) -> None:
    """Replaces the part of a page that is marked as `script`'s."""
    before, mark, rest = page.read_text().partition(f"<!-- {script} -->\n")
    page.write_text(before + mark + "\n".join(lines) + "\n" + rest[rest.index("<!-- end -->") :])


def kind_of(config: Json) -> str:
    return kinds().get(config.get("image_processor_type", "").removesuffix(SUFFIX), "")


def reference(config: Json, backend: str = "") -> Reference:
    """The Python of a config, from opened pictures to tensors. `backend` may be "Pil"."""
    if "image_processor_type" in config:
        return transformers_reference(config, backend)
    if config.get("architecture", "").startswith("naflexvit"):
        settings = resolve_data_config(config["pretrained_cfg"])
        cut = create_transform(**settings, naflex=True, patchify=True, max_seq_len=576)
        collate = NaFlexCollator(576)
        return lambda images: tensors(collate([(cut(i.convert("RGB")), 0) for i in images])[0])
    transform = create_transform(**timm_settings(config))
    return lambda images: {
        "pixel_values": torch.stack([transform(i.convert("RGB")) for i in images])
    }


def transformers_reference(config: Json, backend: str) -> Reference:
    name = config["image_processor_type"]
    # Reading the words on a page takes Tesseract, and adds no tensor.
    settings = config | ({"apply_ocr": False} if name.startswith("LayoutLM") else {})
    processor = getattr(transformers, name + backend).from_dict(copy.deepcopy(settings))
    # Each picture is a sample of its own.
    return lambda images: tensors(processor([[load_image(i)] for i in images], return_tensors="pt"))


def timm_settings(config: Json) -> Json:
    """open_clip's transform is timm's with nothing cropped away, unless it pads."""
    if "model_cfg" not in config:
        return dict(resolve_data_config(_parse_model_cfg(copy.deepcopy(config), {})[0]))
    side, settings = config["model_cfg"]["vision_cfg"]["image_size"], config["preprocess_cfg"]
    mode = {"shortest": "center", "squash": "squash"}[settings["resize_mode"]]
    shared = {key: settings[key] for key in ("mean", "std", "interpolation")}
    return {"input_size": (3, side, side), "crop_pct": 1.0, "crop_mode": mode, **shared}


def tensors(result: Any) -> Json:
    named = {"pixel_values": result} if torch.is_tensor(result) else result
    return {key: value for key, value in named.items() if torch.is_tensor(value)}


def difference(theirs: Json, ours: Json, tolerance: float) -> str | None:
    if set(theirs) != set(ours):
        return f"the tensors are {sorted(ours)}, not {sorted(theirs)}"
    for key, expected in theirs.items():
        found = ours[key]
        if (found.dtype, found.shape) != (expected.dtype, expected.shape):
            return f"{key} is {found.dtype} {found.shape}, not {expected.dtype} {expected.shape}"
        if not torch.equal(found, expected):
            most = float((found.double() - expected.double()).abs().max())
            if not most <= tolerance:
                return f"{key} differs by up to {most:.2g}"
    return None


def verdict(command: list[str], config: Json, files: list[Path], backend: str = "") -> str:
    """How the command's tensors compare with Python's: `files` in one batch, and the last alone."""
    with tempfile.TemporaryDirectory() as folder:
        recipe, out = Path(folder, "config.json"), Path(folder, "out")
        recipe.write_text(json.dumps(config))
        options = ["--recipe", recipe, "--batch-size", len(files), "--out", out]
        line = [*command, *map(str, [*files, files[-1], *options])]
        run = subprocess.run(line, capture_output=True, text=True)
        if not out.exists():
            return f"refused: {run.stderr.partition('config.json: ')[2] or run.stderr}".strip()
        compared = 0
        for index, batch in enumerate([files, files[-1:]]):
            try:
                theirs = reference(config, backend)([Image.open(file) for file in batch])
            except Exception:  # Python has no tensors for it either.
                continue
            if not (file := out / f"{index:05}.safetensors").exists():
                return f"refused: {run.stderr.splitlines()[0]}"
            if how := difference(theirs, load_file(file), TOLERANCES.get(kind_of(config), 0)):
                return f"WRONG: {how}"
            compared += 1
    return "exact" if compared else "fails in Python"


def variations(stem: str) -> Iterator[Json]:
    """A class's config with one key changed at a time, and then in its other modes."""
    changes: Json = {"resample": 0, "pad_size": {"height": 1400, "width": 1500}, "crop_size": 333}
    changes |= {"size": {"height": 336, "width": 336}, "image_std": [0.2, 0.3, 0.4]}
    changes |= dict.fromkeys(["do_pad", "do_center_crop", "do_normalize"], True)
    for key, value in defaults(classes()[stem]).items():
        if isinstance(value, bool):
            changes[key] = not value
        elif isinstance(value, int | float):
            changes.setdefault(key, value * 2 if isinstance(value, int) else value * 0.9)
    yield from ({key: value} for key, value in changes.items())
    yield from ({"size": size} for size in (252, {"shortest_edge": 280, "longest_edge": 420}))
    yield from MODES.get(kinds()[stem], [])


def check_transformers(command: list[str], files: list[Path], args: argparse.Namespace) -> bool:
    backend = "Pil" if args.pillow else ""
    command = [*command, *(["--resampler", "pillow"] if args.pillow else [])]
    results: Counter[str] = Counter()
    for stem in args.only or classes():
        if kinds().get(stem) == "timm" or not hasattr(transformers, stem + SUFFIX + backend):
            continue
        for change in [{}, *(variations(stem) if args.vary and stem in kinds() else [])]:
            result = verdict(command, of(stem, **change), files, backend)
            is_expected = result == "exact" if stem in kinds() else result.startswith("refused")
            if result.startswith("WRONG") or not (change or is_expected):
                print(stem, change or "", result, flush=True)
                results["unexpected"] += 1
            results[result.partition(":")[0]] += 1
    print("transformers:", dict(results))
    return not results["unexpected"]


def check_timm(command: list[str], files: list[Path]) -> bool:
    """Configs that differ only in keys that the transform does not read are run once."""
    known: dict[str, str] = {}
    results: Counter[str] = Counter()
    for name in timm.list_pretrained():
        settings = timm.get_pretrained_cfg(name).to_dict(remove_source=True)
        config = {"architecture": name.partition(".")[0], "pretrained_cfg": settings}
        key = f"{name.startswith('naflexvit')} {resolve_data_config(settings)}"
        if key not in known:
            known[key] = verdict(command, config, files)
            if known[key] != "exact":
                print(name, known[key], flush=True)
        results[known[key].partition(":")[0]] += 1
    print("timm:", dict(results))
    return set(results) == {"exact"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="*", type=Path, metavar="PHOTO", help="for --check")
    parser.add_argument("--check", type=Path, metavar="PATCHFEED", help="the command to check")
    parser.add_argument("--only", type=str.split, metavar="'ViT Detr'", help="only these classes")
    parser.add_argument("--vary", action="store_true", help="also change each key in turn")
    parser.add_argument("--pillow", action="store_true", help="check transformers' pil backend")
    args = parser.parse_args()
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    if not args.check:
        write_all()
        return 0
    if not args.photos:
        parser.error("--check needs a few photos, of different shapes")
    command = [str(args.check.resolve()), "export"]
    passed = check_transformers(command, args.photos, args)
    if not (args.only or args.pillow):
        passed &= check_timm(command, args.photos)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
