#!/usr/bin/env python3
"""Write a detection model of the hub, such as facebook/detr-resnet-50, as ONNX for detect.js.

It makes models/NAME/model.onnx and labels.json here. It needs transformers, torch, timm and onnx.
"""

import argparse
import json
from pathlib import Path

import torch
from transformers import AutoModelForObjectDetection


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="OWNER/NAME")
    name = parser.parse_args().name

    model = AutoModelForObjectDetection.from_pretrained(name, attn_implementation="eager").eval()
    folder = Path("models", name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "labels.json").write_text(json.dumps(model.config.id2label))
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, 320, 480),),
        folder / "model.onnx",
        input_names=["pixel_values"],
        output_names=["logits", "pred_boxes"],
        dynamic_axes={"pixel_values": {2: "height", 3: "width"}},
        dynamo=False,
    )


if __name__ == "__main__":
    main()
