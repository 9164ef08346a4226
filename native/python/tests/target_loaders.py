"""Starts loaders of boxes and masks, for compare_hosts.py to hold against the command and Node."""

import tempfile
from pathlib import Path

import patchfeed
import transformers
from annotated import BOXES, MASKS, Annotated

DETECTORS = ("Detr", "DeformableDetr", "RTDetr", "Yolos")
SEGMENTERS = ("Segformer", "Beit", "DPT", "Mask2Former", "Sam")


def check(form, model, **options):
    with tempfile.TemporaryDirectory() as folder:
        processor = getattr(transformers, f"{model}ImageProcessor")()
        (batch,) = patchfeed.Loader(form(Annotated(Path(folder))), processor, **options)
        assert any("labels" in name for name in batch.targets), (model, batch.errors)


def yolo(data):
    data.files("labels/{}.txt", data.yolo_texts(polygons=True))
    return data.images()


for model, form in zip(DETECTORS, ("coco", "parquet", "arrow", "tar"), strict=True):
    check(BOXES[form], model)
for model, form in zip(SEGMENTERS, ("parquet", "arrow", "folders", "tar", "csv"), strict=True):
    check(MASKS[form], model, task="segmentation")
check(BOXES["lines"], "RTDetr", box_format="cxcywh", random_crop=0.2, flip=0.5, shuffle=1)
check(BOXES["coco"], "Segformer", augment="deit", shuffle=2)
check(yolo, "RTDetr", object_masks=True, augment="deit", shuffle=3)
