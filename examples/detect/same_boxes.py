#!/usr/bin/env python3
"""Compare the boxes of detect.js with those that transformers finds by itself, from the same files.

Run export.py first. The exit status is 1 unless there are objects and both find the same ones, with
edges within 0.01 pixel and scores within 0.001: two runtimes add floats in different orders.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import torch
from transformers import AutoImageProcessor, AutoModelForObjectDetection
from transformers.image_utils import load_image

LEAST_SCORE = 0.7
EDGE_TOLERANCE = 0.01
SCORE_TOLERANCE = 0.001


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="OWNER/NAME")
    parser.add_argument("photos", nargs="+")
    args = parser.parse_args()

    command = ["node", str(Path(__file__).with_name("detect.js")), args.name, *args.photos]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    processor = AutoImageProcessor.from_pretrained(args.name)
    model = AutoModelForObjectDetection.from_pretrained(args.name).eval()

    count, edge, score = 0, 0.0, 0.0
    for photo, line in zip(args.photos, lines, strict=True):
        image = load_image(photo)
        with torch.inference_mode():
            outputs = model(**processor(image, return_tensors="pt"))
        size = [(image.height, image.width)]
        [theirs] = processor.post_process_object_detection(outputs, LEAST_SCORE, size)
        ours = json.loads(line)["objects"]
        labels = [model.config.id2label[label] for label in theirs["labels"].tolist()]
        if [found["label"] for found in ours] != labels:
            print(f"{photo}: transformers finds {labels}, and detect.js {ours}")
            return 1
        for found, box, chance in zip(ours, theirs["boxes"], theirs["scores"], strict=True):
            edge = max(edge, float((torch.tensor(found["box"]) - box).abs().max()))
            score = max(score, abs(found["score"] - float(chance)))
        count += len(ours)
    print(f"{count} objects; edges differ by at most {edge:.4f} pixel, and scores by {score:.6f}")
    return int(count == 0 or edge > EDGE_TOLERANCE or score > SCORE_TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
