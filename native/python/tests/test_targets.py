"""Boxes and masks, against transformers, pycocotools, Pillow and torchvision."""

import copy
import io
import re
import runpy
from collections.abc import Mapping

import datasets
import numpy as np
import patchfeed
import pytest
import torch
import transformers
from annotated import BOXES, IDS, MASKS, Annotated, in_folders, mask_of, png, with_palette
from PIL import ExifTags, Image, ImageOps
from pycocotools import mask as coco
from support import ROOT, delivered, exported, flat
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional

EDGES = {"size": {"shortest_edge": 48, "longest_edge": 100}}
SQUARE = {"size": {"height": 56, "width": 72}}
DETR = transformers.DetrImageProcessor(**EDGES)
SEGFORMER = transformers.SegformerImageProcessor(**SQUARE)
MASK2FORMER = transformers.Mask2FormerImageProcessor(**EDGES, ignore_index=255)


@pytest.fixture
def data(tmp_path):
    return Annotated(tmp_path)


def assert_equal(ours, theirs, tolerance=0, but=()):
    ours, theirs = (
        {name: it for name, it in flat(side).items() if name.split(".")[-1] not in but}
        for side in (ours, theirs)
    )
    assert len(theirs) > 0
    torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance)


def theirs(processor, data, **given):
    return processor(data.pictures, **copy.deepcopy(given), return_tensors="pt")


def batch_of(inputs, processor, **options):
    (batch,) = patchfeed.Loader(inputs, processor, return_tensors="pt", **options)
    return batch


def loaded(inputs, processor, **options):
    batch = batch_of(inputs, processor, **options)
    assert batch.errors == []
    return batch.tensors | batch.targets


def assert_stands_in(name, config, data, **given):
    processor = getattr(transformers, name)(**config)
    ours = patchfeed.Preprocessor(processor)(data.pictures, **given, return_tensors="pt")
    # Its pixels are resized as floats, and are only close.
    assert_equal(ours, theirs(processor, data, **given), but=["pixel_values"] * ("Rf" in name))


@pytest.mark.parametrize(
    ("name", "config"),
    [
        *[(f"{it}ImageProcessor", EDGES) for it in ("Detr", "ConditionalDetr", "DeformableDetr")],
        *[(f"{it}ImageProcessor", EDGES) for it in ("GroundingDino", "Yolos", "RfDetr")],
        ("RTDetrImageProcessor", SQUARE),
        ("DetrImageProcessor", EDGES | {"do_convert_annotations": False}),
        ("DetrImageProcessor", EDGES | {"do_normalize": False}),
        ("DetrImageProcessor", EDGES | {"pad_size": {"height": 128, "width": 112}}),
    ],
)
def test_annotations_give_the_processors_labels(name, config, data):
    data.objects[1] += [
        {"bbox": [-5, 70, 30, 40], "area": 9, "category_id": 2},
        {"bbox": [70, 10, 5, 5], "area": 9, "category_id": 2},
        {"bbox": [0, 0, 9, 9], "area": 9, "category_id": 2, "iscrowd": 1},
    ]
    for found in data.objects[2]:
        found["keypoints"] = [1, 2, 2, 3.5, 4, 1]
    assert_stands_in(name, config, data, annotations=data.annotations)


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("Segformer", SQUARE | {"do_reduce_labels": True}),
        ("Beit", SQUARE | {"do_reduce_labels": True, "do_center_crop": True, "crop_size": 64}),
        ("DPT", SQUARE | {"do_pad": True, "size_divisor": 32}),
        ("MobileNetV2", {"size": {"shortest_edge": 50}, "crop_size": 40}),
        ("MobileViT", {"size": {"shortest_edge": 50}, "crop_size": 64}),
        ("MaskFormer", EDGES),
        ("Mask2Former", EDGES | {"ignore_index": 255, "do_reduce_labels": True}),
        ("Eomt", {"size": {"shortest_edge": 64, "longest_edge": 64}, "do_pad": True}),
        ("Eomt", SQUARE | {"ignore_index": 255}),
        ("Sam", {"size": {"longest_edge": 64}, "pad_size": {"height": 64, "width": 64}}),
        ("Sam2", SQUARE),
        ("Sam3", SQUARE),
    ],
)
def test_segmentation_maps_give_the_processors_labels(name, config, data):
    assert_stands_in(f"{name}ImageProcessor", config, data, segmentation_maps=data.masks)


def test_the_pillow_backend_and_instances_are_followed_too(data):
    assert_stands_in("SegformerImageProcessorPil", SQUARE, data, segmentation_maps=data.masks)
    classes = {0: 7, 1: 4, 2: 4, 5: 9, 255: 3}
    maps = [np.asarray(it).astype(np.int64) for it in data.masks]
    given = {"segmentation_maps": maps, "instance_id_to_semantic_id": classes}
    assert_stands_in("Mask2FormerImageProcessor", EDGES, data, **given)
    ours = patchfeed.Preprocessor(SEGFORMER)(data.pictures[0], data.masks[0], return_tensors="pt")
    assert_equal(ours, SEGFORMER(data.pictures[0], data.masks[0], return_tensors="pt"))
    with pytest.raises(patchfeed.OptionError, match="no annotations for this"):
        patchfeed.Preprocessor(SEGFORMER)(data.pictures, annotations=data.annotations)
    with pytest.raises(patchfeed.OptionError, match="4 images, and 1 segmentation_maps"):
        patchfeed.Preprocessor(SEGFORMER)(data.pictures, data.masks[0])
    with pytest.raises(
        patchfeed.Failure, match=r"images\[0\].*mask is 70 x 70, and its picture 96"
    ):
        patchfeed.Preprocessor(SEGFORMER)(data.pictures, data.masks[::-1])


def test_polygons_and_run_lengths_have_the_pixels_of_pycocotools(tmp_path):
    data, random = Annotated(tmp_path, [(53, 37)] * 2), np.random.default_rng(0)
    polygons = [
        [random.uniform(-20, 70, 2 * (3 + n % 9)).round(n % 3).tolist() for _ in range(1 + n % 2)]
        for n in range(300)
    ]
    encoded = [coco.merge(coco.frPyObjects(it, 37, 53)) for it in polygons]
    expected = np.stack([coco.decode(it) for it in encoded]).astype(bool)
    packed = [it | {"counts": it["counts"].decode()} for it in encoded[::2]]
    turns = (np.flatnonzero(np.diff(it.T.flatten(), prepend=False)) for it in expected[1::2])
    plain = [{"size": [37, 53], "counts": np.diff([0, *it, 37 * 53]).tolist()} for it in turns]
    for n, outlines in enumerate([polygons, packed + plain]):
        found = {"image_id": 10 + n, "category_id": 1, "bbox": [0, 0, 9, 9]}
        data.objects[n] = [
            found | {"id": 100 * at, "segmentation": it} for at, it in enumerate(outlines)
        ]
    first, second = loaded(data.coco(), DETR, object_masks=True, do_resize=False)["labels"]
    assert np.array_equal(first.masks, expected)
    assert np.array_equal(second.masks, np.concatenate([expected[::2], expected[1::2]]))


def test_objects_have_masks_as_each_model_takes_them(data):
    del data.pictures[0], data.objects[0]
    for n, own in enumerate(data.objects):
        for found in own:
            found["image_id"] = 10 + n
    given = {"annotations": data.annotations, "return_segmentation_masks": True}
    assert_stands_in("DetrImageProcessor", EDGES, data, **given)
    assert_equal(loaded(data.coco(), DETR, object_masks=True), theirs(DETR, data, **given))

    own = transformers.DetrImageProcessor(**SQUARE)
    segments = loaded(data.coco(), transformers.MaskFormerImageProcessor(**SQUARE, size_divisor=0))
    painted = loaded(data.coco(), SEGFORMER)["labels"]
    for n, labels in enumerate(theirs(own, data, **given)["labels"]):
        assert segments["mask_labels"][n].equal(labels["masks"].float())
        assert segments["class_labels"][n].equal(labels["class_labels"])
        classes = torch.zeros(56, 72, dtype=torch.int64)
        for mask, number in zip(labels["masks"], labels["class_labels"], strict=True):
            classes[mask] = number
        assert painted[n].equal(classes)


@pytest.mark.parametrize("form", BOXES)
def test_each_form_of_boxes_gives_the_processors_labels(form, data, server):
    path, expected = BOXES[form](data), theirs(DETR, data, annotations=data.annotations)
    assert_equal(loaded(path, DETR), expected)
    assert_equal(loaded(patchfeed.Dataset(path), DETR), expected)
    assert_equal(
        loaded(f"{server.url}/{path.relative_to(data.folder)}", DETR, stream=True), expected
    )
    assert batch_of(path, "vit").targets == {}
    assert len(batch_of(path, "vit", box_format="xywh").targets.labels) == 4


@pytest.mark.parametrize("place", ["labels", "beside", "tar", "polygons"])
def test_yolos_files_give_the_processors_labels(place, data):
    texts, options = data.yolo_texts(place == "polygons"), {}
    data.write("data.yaml", "names:\n  0: ant\n  1: bee\n")
    inputs = data.images("images/train")
    if place == "tar":
        inputs, options = data.tar("txt", texts), {"target": "txt"}
    elif place == "beside":
        data.files(
            "images/train/{}.txt", (it.replace("\n", "\r\n").encode("utf-16") for it in texts)
        )
        data.write("images/train/classes.txt", "ant\nbee\n")
    else:
        # A picture without a file has no objects.
        data.files("labels/train/{}.txt", texts).joinpath("0.txt").unlink()
    expected = theirs(DETR, data, annotations=data.annotations)
    assert_equal(loaded(inputs, DETR, **options), expected, 1e-6, ["area", "image_id"])
    if place != "tar":
        assert patchfeed.Loader(data.folder, DETR, split="train").dataset.classes == ["ant", "bee"]


@pytest.mark.parametrize("form", MASKS)
@pytest.mark.parametrize("processor", [SEGFORMER, MASK2FORMER])
def test_each_form_of_masks_gives_the_processors_labels(form, processor, data):
    expected = theirs(processor, data, segmentation_maps=data.masks)
    assert_equal(loaded(MASKS[form](data), processor), expected)


def test_a_named_target_is_found_under_any_model_and_is_never_blended(data):
    expected = theirs(SEGFORMER, data, segmentation_maps=data.masks)["labels"]
    beit, root = transformers.BeitImageProcessor(**SQUARE), in_folders(data, "truth")
    table = data.table("a.parquet", truth=data.mask_cells(), label=[3] * 4)
    for inputs, target in (table, "truth"), (root, "truth"), (root / "images", str(root / "truth")):
        assert loaded(inputs, beit, target=target)["labels"].equal(expected)
    assert loaded(patchfeed.Dataset(table, target="truth"), beit)["labels"].equal(expected)
    assert loaded(table, beit, image_column="image")["labels"].tolist() == [3] * 4
    with pytest.raises(patchfeed.OptionError, match="several columns"):
        loaded(table, SEGFORMER)


def test_folders_of_pictures_and_masks_in_a_split_are_no_classes(data):
    data.images("train/images")
    data.files("train/masks/{}.png", map(png, data.masks))
    loader = patchfeed.Loader(data.folder, SEGFORMER, split="train")
    assert (loader.dataset.classes, next(iter(loader)).targets.labels.shape) == (None, (4, 56, 72))


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_mask_is_turned_upright_as_its_picture_is(orientation, data):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    for name, picture in ("images", data.pictures[0]), ("masks", data.masks[0]):
        picture.save(data.write(f"{name}/0.png", b""), exif=exif)
    upright = ImageOps.exif_transpose(Image.open(data.folder / "masks/0.png"))
    assert np.array_equal(loaded(data.folder, SEGFORMER, do_resize=False)["labels"][0], upright)


def test_a_null_target_is_nothing_to_learn_and_is_noted(data):
    objects = data.table("a.parquet", objects=[*data.columns()[:3], None])
    assert loaded(objects, DETR)["labels"][3].boxes.shape == (0, 4)
    loader = patchfeed.Loader(
        data.table("b.parquet", mask=[None, *data.mask_cells()[1:]]), SEGFORMER
    )
    assert (next(iter(loader)).targets.labels[0] == 255).all()
    assert "some samples have no boxes or mask" in loader.notes[0]


def test_the_classes_of_objects_have_names(data):
    assert patchfeed.Dataset(data.coco()).classes[:4] == ["N/A", "ant", "N/A", "bee"]
    names = [*"abcdefghi"]
    rows = datasets.Dataset.from_dict({"image": data.pictures, "objects": data.columns()})
    category = {"category": datasets.List(datasets.ClassLabel(names=names))}
    rows.cast_column("objects", rows.features["objects"] | category).to_parquet(
        data.folder / "a.parquet"
    )
    assert patchfeed.Dataset(data.folder / "a.parquet").class_names == {"objects.category": names}


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *[(kind, mode, {}) for kind in ("PNG", "TIFF") for mode in ("L", "P", "I;16", "RGB", "LA")],
        ("PNG", "1", {}),
        ("PNG", "P", {"bits": 4, "transparency": 1}),
        ("TIFF", "I", {"compression": "tiff_lzw"}),
        ("GIF", "P", {"optimize": False}),
        ("BMP", "P", {}),
        ("WEBP", "RGB", {"lossless": True}),
    ],
)
def test_a_mask_keeps_its_numbers(kind, mode, options, data):
    mask = mask_of((96, 64), np.random.default_rng(0), (0, 1) if mode == "1" else (0, 1, 2, 9))
    numbers = np.asarray(mask).astype(np.int32) * (1001 if mode.startswith("I") else 1)
    deep = {"I": numbers, "I;16": numbers.astype(np.uint16), "1": numbers.astype(bool)}
    saved = Image.fromarray(deep[mode]) if mode in deep else mask.convert(mode)
    (with_palette(mask) if mode == "P" else saved).save(file := io.BytesIO(), kind, **options)
    del data.pictures[1:]
    table = data.table("a.parquet", mask=[file.getvalue()])
    assert np.array_equal(loaded(table, SEGFORMER, do_resize=False)["labels"][0], numbers)


def replayed(mask, steps):
    nearest, turn = Image.Resampling.NEAREST, Image.Transpose
    turns = {
        "flip": turn.FLIP_LEFT_RIGHT,
        "flip_vertical": turn.FLIP_TOP_BOTTOM,
        "turn": turn.ROTATE_270,
    }
    for step in steps:
        match step:
            case {"op": "crop", "box": box}:
                mask = mask.crop(box)
            case {"op": "resize", "size": size, "resampler": "torchvision"}:
                exact = functional.InterpolationMode.NEAREST_EXACT
                resized = functional.resize(functional.pil_to_tensor(mask), size[::-1], exact)
                mask = functional.to_pil_image(resized)
            case {"op": "resize", "size": size}:
                mask = mask.resize(size, nearest)
            case {"op": "pad", "margins": margins}:
                mask = functional.pad(mask, margins, 255)
            case {"op": "affine", "matrix": matrix}:
                mask = mask.transform(mask.size, Image.Transform.AFFINE, matrix, fillcolor=255)
            case {"op": op} if op in turns:
                mask = mask.transpose(turns[op])
    return np.asarray(mask)


STRAIGHT = [
    {"op": "pad", "margins": [3, 0, 9, 5]},
    *({"op": op, "chance": 0.5} for op in ("turn", "flip_vertical", "flip")),
    {"op": "random_crop", "scale": [0.05, 0.6]},
]
DRAWN = [
    {"random_crop": (0.05, 0.6), "flip": 0.5},
    {"augment": STRAIGHT},
    {"augment": "deit"},
    {"augment": [{"op": "rotate", "degrees": [-40, 40]}, *STRAIGHT, {"op": "shear", "x": 0.3}]},
]


@pytest.mark.parametrize("options", DRAWN)
def test_a_mask_follows_every_step(options, data):
    path = MASKS["parquet"](data)
    for seed in range(12):
        batch = batch_of(path, SEGFORMER, seed=seed, **options)
        for mask, labels, (steps,) in zip(
            data.masks, batch.targets.labels, batch.steps, strict=True
        ):
            assert np.array_equal(labels, replayed(mask, steps))


def moved(boxes, steps):
    for step in steps:
        match step:
            case {"op": "crop", "box": [left, top, right, bottom]}:
                boxes = functional.crop(boxes, top, left, bottom - top, right - left)
            case {"op": "resize", "size": size}:
                boxes = functional.resize(boxes, size[::-1])
            case {"op": "pad", "margins": margins}:
                boxes = functional.pad(boxes, margins)
            case {"op": "turn"}:
                height, width = boxes.canvas_size
                turned = boxes[:, [3, 0, 1, 2]] * torch.tensor([-1, 1, -1, 1])
                turned[:, ::2] += height
                boxes = tv_tensors.BoundingBoxes(turned, format="XYXY", canvas_size=(width, height))
            case {"op": op}:
                boxes = (functional.hflip if op == "flip" else functional.vflip)(boxes)
    return boxes


@pytest.mark.parametrize("options", DRAWN[:2])
def test_boxes_follow_every_step_and_go_with_their_classes(options, data):
    path, gone = data.coco(), 0
    for seed in range(12):
        batch = batch_of(path, DETR, seed=seed, do_convert_annotations=False, **options)
        for n, (labels, (steps,)) in enumerate(zip(batch.targets.labels, batch.steps, strict=True)):
            boxes = torch.tensor([it["bbox"] for it in data.objects[n]]).reshape(-1, 4)
            boxes[:, 2:] += boxes[:, :2]
            size = data.pictures[n].size[::-1]
            boxes = tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=size)
            cropped = moved(boxes, [it for it in steps if it["op"] != "resize"])
            kept = (cropped[:, 2:] - cropped[:, :2]).ge(1).all(1)
            torch.testing.assert_close(labels.boxes, moved(boxes, steps)[kept], rtol=0, atol=1e-3)
            classes = torch.tensor([it["category_id"] for it in data.objects[n]])
            assert labels.class_labels.tolist() == classes[kept].tolist()
            assert "objects" not in batch.fields[n]
            gone += (~kept).sum()
    assert gone > 0
    assert batch_of(path, DETR).fields[3]["objects"] == data.objects[3]


def test_a_box_holds_its_object_under_a_rotation(data):
    options = {
        "object_masks": True,
        "do_convert_annotations": False,
        "augment": DRAWN[3]["augment"],
    }
    seen = 0
    for seed in range(8):
        for labels in batch_of(data.coco(), DETR, seed=seed, **options).targets.labels:
            for box, mask in zip(labels.boxes, labels.masks, strict=True):
                points = mask.nonzero().flip(1) + 0.5
                assert ((points > box[:2] - 4) & (points < box[2:] + 4)).all()
                seen += len(points)
    assert seen > 10_000


@pytest.mark.parametrize("name", ["xyxy", "cxcywh", "yxyx", "xywhn", "xyxyn", "cxcywhn", "yxyxn"])
def test_boxes_of_another_format_are_named_or_refused(name, data):
    data.objects[0] = [{"id": 7, "bbox": [50, 30, 40, 30], "area": 1200, "category_id": 1}]
    expected, columns = theirs(DETR, data, annotations=data.annotations), data.columns()
    for own, picture in zip(columns, data.pictures, strict=True):
        x, y, w, h = np.reshape(own["bbox"], (-1, 4)).T / (
            np.tile(picture.size, 2)[:, None] if "n" in name else 1
        )
        forms = {"xywh": [x, y, w, h], "xyxy": [x, y, x + w, y + h], "yxyx": [y, x, y + h, x + w]}
        own["bbox"] = np.transpose(
            forms.get(name.rstrip("n"), [x + w / 2, y + h / 2, w, h])
        ).tolist()
    path = data.table("a.parquet", image_id=IDS, objects=columns)
    assert_equal(loaded(path, DETR, box_format=name), expected, 1e-6)
    with pytest.raises(patchfeed.InputError, match=r"annotation 7: read as xywh.*box_format"):
        loaded(patchfeed.Dataset(path).select([0]), DETR)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bbox": [1, 2, 3]}, "its bbox, [1,2,3], is not four numbers"),
        ({"bbox": [1, 2, float("nan"), 4]}, "is not four numbers"),
        ({"bbox": [9, 9, -3, 4]}, "ends before it starts"),
        ({"category_id": "bee"}, 'its category, "bee", is not a whole number'),
        ({"segmentation": []}, "it has no segmentation"),
        ({"segmentation": [[0, 0, 1e9, 0, 5, 5]]}, "over the limit"),
        ({"segmentation": {"size": [50, 120], "counts": [5, 5]}}, "have 10 pixels"),
        ({"area": "oops"}, "is not JSON"),
    ],
)
def test_a_bad_annotation_costs_its_sample_and_is_named(change, message, data):
    data.objects[2][1] |= change
    path = data.coco()
    path.write_text(path.read_text().replace('"oops"', "oops"))
    batch = batch_of(path, DETR, object_masks=True)
    assert (batch.indices, batch.failed) == ([0, 1, 3], [2])
    assert "annotation 201: " in str(batch.errors[0])
    assert message in str(batch.errors[0])
    assert [it.image_id.item() for it in batch.targets.labels] == [10, 11, 13]


def test_what_a_coco_file_gets_wrong_is_said(data):
    data.objects[1][0]["image_id"] = 99
    path = data.coco()
    data.write("val/2.png", png(data.pictures[0]))
    loader = patchfeed.Loader(path, DETR)
    assert "1 annotations whose image_id no image has, such as annotation 100" in loader.notes[0]
    assert "annotated as 120 x 50, but is 96 x 64" in str(next(iter(loader)).errors[0])
    path.write_text(path.read_text()[:-99])
    with pytest.raises(patchfeed.InputError, match="cut short"):
        loaded(path, DETR)


def test_a_bad_mask_costs_its_sample(tmp_path):
    data = Annotated(tmp_path, [(40, 30)] * 5)
    root = in_folders(data)
    data.write("masks/val/0.png", png(data.masks[0].resize((30, 40))))
    data.write("masks/val/1.png", png(data.pictures[0]))
    data.masks[2].save(root / "masks/val/2.png", "JPEG")
    (root / "masks/val/3.png").unlink()
    batch = batch_of(root, SEGFORMER)
    causes = ["mask is 30 x 40, and its picture 40 x 30", "has colours", "jpeg does not", "no mask"]
    assert [why in str(it) for why, it in zip(causes, batch.errors, strict=True)] == [True] * 4
    assert batch.targets.labels.shape == (1, 56, 72)


@pytest.mark.parametrize("name", ["mixup", "cutmix", "label_smoothing"])
@pytest.mark.parametrize("model", [DETR, "vit"])
def test_what_is_for_classes_is_refused_by_name(name, model, data):
    with pytest.raises(patchfeed.OptionError, match=f"{name} is for classes"):
        loaded(data.coco(), model, target="objects", num_classes=9, **{name: 0.2})


@pytest.mark.parametrize("processor", [DETR, SEGFORMER, MASK2FORMER])
def test_exports_hold_the_targets(processor, data):
    processor.save_pretrained(data.folder / "model")
    options = {"random_crop": 0.3, "flip": 0.5, "shuffle": 3, "batch_size": 3}
    found = delivered(patchfeed.Loader(data.coco(), processor, return_tensors="pt", **options))
    assert any("labels" in name for name in found[0][0][2])
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert exported(data.coco(), "--recipe", data.folder / "model", *flags, "--processes") == found


def test_targets_in_lists_move_with_their_batch(data):
    labels = batch_of(data.coco(), DETR).to("meta", torch.float16).targets.labels[1]
    assert isinstance(labels, Mapping)
    assert (labels.boxes.device.type, labels.boxes.dtype) == ("meta", torch.float16)
    assert (labels.class_labels.device.type, labels.class_labels.dtype) == ("meta", torch.int64)


@pytest.mark.parametrize("kind", ["detr", "segformer"])
def test_the_examples_losses_are_those_from_the_models_own_processor(kind, data, capsys):
    example = runpy.run_path(ROOT / "examples/python/fine_tune.py")
    path, classes = (data.coco(), []) if kind == "detr" else (in_folders(data), ["--classes=9"])

    def losses(*flags):
        example["main"]([kind, str(path), "--epochs=3", *classes, *flags])
        return [*map(float, capsys.readouterr().out.split())]

    given = (
        {"annotations": data.annotations} if kind == "detr" else {"segmentation_maps": data.masks}
    )
    inputs = theirs(example["small_processor"](kind), data, **given)
    expected = [*example["train"](example["model_for"](kind, 9), [inputs] * 3)]
    assert losses("--plain") == expected
    drawn = losses()
    assert np.isfinite(drawn).tolist() == [True] * 3
    assert drawn != expected


def test_the_guides_examples_run(data, monkeypatch):
    monkeypatch.chdir(data.folder)
    example = runpy.run_path(ROOT / "examples/python/fine_tune.py")
    for kind in "detr", "segformer":
        example["model_for"](kind, 9).save_pretrained(f"models/{kind}")
        example["small_processor"](kind).save_pretrained(f"models/{kind}")
    data.coco("coco/annotations/instances_train2017.json", "coco/train2017")
    data.folder = data.folder / "scenes"
    data.images("images/train")
    data.files("masks/train/{}.png", map(png, data.masks))
    guide, names = (ROOT / "docs/detection.md").read_text(), {"picture": data.pictures[0]}
    for code in re.findall(r"```python\n(.*?)```", guide, re.S):
        exec(code, names)
    assert all(it.grad is not None for it in names["model"].decode_head.classifier.parameters())
    assert names["inputs"]["labels"][0]["class_labels"].tolist() == [3]
